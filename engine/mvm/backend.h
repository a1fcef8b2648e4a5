#pragma once

#include "device/device_id.h"
#include "mvm/mvm_spec.h"
#include "mvm/reconstructor.h"

namespace kiloloop {

/// One device's coefficients of a spec, with the same life and rules as the Reconstructor that drives it.
class Partition {
public:
    virtual ~Partition() = default;

    /// Whether it would rather read and calibrate the source itself. It must take calibrated frames all the same.
    virtual bool readsSource() const noexcept { return false; }
    virtual void enter() noexcept {}
    virtual void leave() noexcept {}
    virtual void maintain() noexcept {}
    virtual void setTerms(std::span<const ModeTerms> terms) noexcept = 0;

    virtual void submit(const FrameBand& band) noexcept = 0;
    virtual void awaitInput() noexcept {}
    /// Writes to `result` after the last band. With modes, its values are this partition's term of the command.
    virtual bool complete(FrameResult& result) noexcept = 0;

    /// Only where it reads the source of a spec with `Flux::Summed`. It then takes a frame's `flux` for a guess,
    /// corrects the product for what the light really was, and says that here.
    virtual double light() noexcept { return NAN; }
    /// Only for a spec with `spots`.
    virtual SpotTotals spotTotals() noexcept { return {}; }
    virtual std::span<const float> slopes() noexcept { return {}; }

    virtual DeviceTimes times() noexcept = 0;
    virtual const char* fault() const noexcept = 0;
};

/// The part of a spec that one device takes.
struct PartitionSpec {
    MvmSpec spec;
    Range coefficients;
    /// The matrix times the reference, for these coefficients; zeros where the flux is never guessed.
    std::span<const float> ofReference;
};

enum class BackendKind : std::uint8_t { Cpu, Cublas, Resident };

std::string_view nameOf(BackendKind kind);

struct BackendOptions {
    /// For the CPU.
    ThreadPool::Options pool;
    /// Set when the owner is stopping, so that a wait for a stalled device ends at once. May be null.
    const std::atomic<bool>* abandoned = nullptr;
    /// The name under which it holds a GPU's multiprocessors.
    std::string holder;
};

/// One loop's hold on one device, which outlives its partitions.
class Backend {
public:
    virtual ~Backend() = default;
    /// Whether its partitions can read the source themselves, and so can be given a spec with `spots`.
    virtual bool readsPixels() const noexcept { return false; }
    virtual std::unique_ptr<Partition> prepare(const PartitionSpec& partitionSpec) = 0;
};

std::unique_ptr<Backend> makeBackend(BackendKind kind, DeviceId device, const BackendOptions& options);

/// Defined with or without CUDA, as the build has it.
std::unique_ptr<Backend> makeGpuBackend(BackendKind kind, GpuContext& gpu, const BackendOptions& options);

} // namespace kiloloop
