#include "mvm/device_set.h"

#include "core/error.h"
#include "core/text.h"
#include "device/gpu_lock.h"
#include "mvm/trial.h"

#include <algorithm>

namespace kiloloop {
namespace {

/// No GPU answers sooner, so a CPU that does makes trying one pointless.
constexpr Duration kQuickestGpuFrame = 4us;
/// Beyond this, the CPU is taken to lose to a GPU that cannot be tried.
constexpr Duration kUntriedGpuFrame = 15us;

const GpuInfo& infoOf(DeviceId device) {
    return gpuInventory().gpus.at(static_cast<std::size_t>(device.gpu.value_or(-1)));
}

std::vector<BackendKind> kindsFor(DeviceId device, const DeviceRequest& request, const MvmSpec& spec) {
    if (!device.gpu) return {BackendKind::Cpu};
    if (request.backend) return {*request.backend};
    return automaticBackends(infoOf(device), spec.matrix->precision(), gpuUse(infoOf(device)).any());
}

struct Candidate {
    DeviceId device;
    BackendKind kind = BackendKind::Cpu;
    /// What it is taken to need, where a trial would disturb others or decide nothing.
    std::optional<Duration> assumed;
};

std::vector<Candidate> candidatesFor(const DeviceRequest& request, const MvmSpec& spec,
                                     std::vector<std::string>& notes) {
    std::vector<Candidate> candidates;
    if (!request.devices.empty()) {
        for (const BackendKind kind : kindsFor(request.devices[0], request, spec))
            candidates.push_back({request.devices[0], kind, {}});
        if (candidates.size() == 1) candidates[0].assumed = 0us;
        return candidates;
    }
    // Only GPUs have a choice of backend, so naming one leaves the CPU out.
    if (!request.backend) candidates.emplace_back();
    for (const GpuInfo& gpu : gpuInventory().gpus) {
        const GpuUse use = gpuUse(gpu);
        if (use.otherProcess) {
            notes.push_back(fmt::format("gpu{} runs another process's loop", gpu.index));
            continue;
        }
        try {
            for (const BackendKind kind : kindsFor({gpu.index}, request, spec))
                candidates.push_back(
                    {{gpu.index}, kind, use.thisProcess ? std::optional{kUntriedGpuFrame} : std::nullopt});
        } catch (const SetupError&) {
            notes.push_back(fmt::format("gpu{} drives a display, and so cannot run f16", gpu.index));
        }
    }
    if (gpuInventory().gpus.empty()) notes.push_back(gpuInventory().whyNone);
    if (candidates.size() == 1) candidates[0].assumed = 0us;
    return candidates;
}

} // namespace

std::vector<BackendKind> automaticBackends(const GpuInfo& gpu, Precision precision, bool runsLoops) {
    const bool halves = precision == Precision::F16;
    if (gpu.limitsKernels && halves) {
        throw SetupError{
            fmt::format("gpu{} drives a display, which leaves only the cublas backend, and that has no half precision.",
                        gpu.index),
            "Use f32 or another device, or move the display."};
    }
    if (gpu.limitsKernels) return {BackendKind::Cublas};
    // Starting cuBLAS would interrupt the resident kernels that are there.
    if (halves || runsLoops) return {BackendKind::Resident};
    return {BackendKind::Resident, BackendKind::Cublas};
}

void DeviceRequest::requireRoom(double bytes, std::string_view what) const {
    double room = 0;
    for (auto device = devices.begin(); device != devices.end(); ++device) {
        if (!device->gpu) return;
        if (std::find(devices.begin(), device, *device) == device)
            room += static_cast<double>(infoOf(*device).memoryBytes);
    }
    if (devices.empty() || bytes <= room) return;
    throw SetupError{fmt::format("{} needs {}, but {} can hold {}.", what, formatBytes(bytes),
                                 fmt::join(namesOf(devices), " and "), formatBytes(room)),
                     "Use more devices, half precision or a smaller matrix."};
}

DeviceSet::DeviceSet(const DeviceRequest& request, const MvmSpec& first, const MemberFactory& make,
                     const BackendOptions& options)
    : m_options(options) {
    // One at a time, or loops that start together would spoil each other's trials and all take the same GPU.
    static std::mutex choosing;
    const std::scoped_lock lock{choosing};
    if (request.devices.size() > 1) weighAll(request, first, make, options);
    if (request.devices.size() <= 1) chooseOne(request, first, make, options);
}

void DeviceSet::addDevice(DeviceId device, BackendKind kind, std::shared_ptr<Backend> backend, double speed) {
    m_members.push_back({std::move(backend), speed});
    m_devices.push_back(device);
    m_kinds.push_back(kind);
    if (device.gpu) m_announcements.push_back(announceLoop(infoOf(device)));
    if (m_backend == BackendKind::Cpu) m_backend = kind;
}

void DeviceSet::chooseOne(const DeviceRequest& request, const MvmSpec& spec, const MemberFactory& make,
                          const BackendOptions& options) {
    std::vector<std::string> notes;
    std::optional<Candidate> best;
    TrialTimes bestTimes;
    for (const Candidate& candidate : candidatesFor(request, spec, notes)) {
        if (best && bestTimes.median < kQuickestGpuFrame && request.devices.empty()) break;
        const std::string name =
            candidate.device.gpu ? fmt::format("{} {}", candidate.device.name(), nameOf(candidate.kind)) : "cpu";
        try {
            const Duration assumed = candidate.assumed.value_or(0us);
            const TrialTimes times = candidate.assumed
                                         ? TrialTimes{assumed, assumed, assumed}
                                         : runTrial(spec, make, makeBackend(candidate.kind, candidate.device, options));
            if (!candidate.assumed)
                notes.push_back(fmt::format("{} took {:.1f} us", name, toMicroseconds(times.median)));
            if (best && !times.clearlyBeats(bestTimes)) continue;
            bestTimes = times;
            best = candidate;
        } catch (const Error& error) {
            notes.push_back(fmt::format("{} failed ({})", name, error.what()));
        }
    }
    if (!best) {
        throw SetupError{fmt::format("No device can run this loop: {}.", fmt::join(notes, "; ")),
                         "Check 'devices' and 'backend'."};
    }
    addDevice(best->device, best->kind, makeBackend(best->kind, best->device, options), 1);
    m_explanation = fmt::format("Chose {}{}{}{}.", best->device.name(),
                                best->device.gpu ? fmt::format(" with the {} backend", nameOf(best->kind)) : "",
                                notes.empty() ? "" : ": ", fmt::join(notes, "; "));
}

void DeviceSet::weighAll(const DeviceRequest& request, const MvmSpec& spec, const MemberFactory& make,
                         BackendOptions options) {
    // With threads of its own, a CPU share works while the loop's thread attends to the other devices.
    options.pool.callerWorks = false;
    for (const DeviceId& device : request.devices) {
        const BackendKind kind = kindsFor(device, request, spec)[0];
        addDevice(device, kind, makeBackend(kind, device, options), 1);
    }
    // Each alone, on an equal part: the whole might not fit, and together they would wait for each other.
    double total = 0;
    for (MatrixReconstructor::Member& member : m_members) {
        member.speed =
            1 / toSeconds(runTrial(spec, make, member.backend, 1 / static_cast<double>(m_members.size())).median);
        total += member.speed;
    }
    std::vector<std::string> shares;
    for (std::size_t i = 0; i < m_members.size(); ++i) {
        shares.push_back(fmt::format("{} {:.1f}%", m_devices[i].name(), 100 * m_members[i].speed / total));
    }
    m_explanation = fmt::format("Shared the matrix by measured speed: {}.", fmt::join(shares, ", "));
}

std::vector<MatrixReconstructor::Member> DeviceSet::members(std::size_t lane) {
    std::vector<MatrixReconstructor::Member> members = m_members;
    for (std::size_t i = 0; i < members.size() && lane > 0; ++i) {
        if (!m_devices[i].gpu) continue;
        std::weak_ptr<Backend>& known = m_laneBackends[{lane, i}];
        members[i].backend = known.lock();
        if (!members[i].backend) known = members[i].backend = makeBackend(m_kinds[i], m_devices[i], m_options);
    }
    return members;
}

} // namespace kiloloop
