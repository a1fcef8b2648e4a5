#pragma once

#include "device/inventory.h"
#include "mvm/matrix_reconstructor.h"

#include <map>

namespace kiloloop {

/// Which devices a loop asks for.
struct DeviceRequest {
    /// Where this is empty, the candidates are timed and the fastest is taken.
    std::vector<DeviceId> devices;
    /// For GPUs. Where it is not set, the backends are timed likewise.
    std::optional<BackendKind> backend;

    /// Refuses, from its size alone, a matrix that the named GPUs could never hold.
    void requireRoom(double bytes, std::string_view what) const;

    bool operator==(const DeviceRequest&) const = default;
};

/// The backends that `auto` may choose on a GPU, the likeliest first. Throws if there is none.
std::vector<BackendKind> automaticBackends(const GpuInfo& gpu, Precision precision, bool runsLoops);

/// The backends that run one loop, chosen and weighed once, by timing a first spec on them.
class DeviceSet {
public:
    /// `make` gives what the loop will run for `first`.
    DeviceSet(const DeviceRequest& request, const MvmSpec& first, const MemberFactory& make,
              const BackendOptions& options);

    /// A GPU's backend runs one reconstructor at a time, so those that are in force together need a `lane` each. All
    /// lanes share the CPU's threads.
    std::vector<MatrixReconstructor::Member> members(std::size_t lane);

    const std::vector<DeviceId>& devices() const { return m_devices; }
    /// That of the first GPU, if there is one.
    BackendKind backend() const { return m_backend; }
    /// What was chosen and why, as a sentence.
    const std::string& explanation() const { return m_explanation; }

private:
    void addDevice(DeviceId device, BackendKind kind, std::shared_ptr<Backend> backend, double speed);
    void chooseOne(const DeviceRequest& request, const MvmSpec& spec, const MemberFactory& make,
                   const BackendOptions& options);
    void weighAll(const DeviceRequest& request, const MvmSpec& spec, const MemberFactory& make, BackendOptions options);

    std::vector<MatrixReconstructor::Member> m_members;
    std::vector<DeviceId> m_devices;
    std::vector<BackendKind> m_kinds;
    BackendOptions m_options;
    /// By lane and device, for lanes above 0. Each ends with its last reconstructor, and so gives its share of the GPU
    /// back.
    std::map<std::pair<std::size_t, std::size_t>, std::weak_ptr<Backend>> m_laneBackends;
    std::vector<std::shared_ptr<void>> m_announcements;
    BackendKind m_backend = BackendKind::Cpu;
    std::string m_explanation;
};

} // namespace kiloloop
