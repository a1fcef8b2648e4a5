#pragma once

#include "device/device_id.h"
#include "mirror/loop_switch.h"
#include "realtime/loop_metrics.h"
#include "realtime/wait_planner.h"

namespace kiloloop {

enum class LoopState : std::uint8_t { Stopped, Waiting, Running, Failed };
inline constexpr std::array<std::string_view, 4> kLoopStateNames{"stopped", "waiting", "running", "failed"};

constexpr std::string_view nameOf(LoopState state) {
    return kLoopStateNames[static_cast<std::size_t>(state)];
}

/// How `detail` begins for a loop whose frame is stuck. The stage follows.
inline constexpr std::string_view kStalled = "Stalled in stage ";

/// How far a measurement through a loop has come.
struct JobStatus {
    std::string doing;
    double fraction = 0;
};

/// The figures are absent until something has been learned since the loop closed, or went back to the integrator.
struct TuningStatus {
    /// The rms residual of the plain integrator over that of what is in force.
    std::optional<double> improvement;
    std::optional<double> opticalGain;
    std::optional<double> delay;
    std::uint64_t fallbacks = 0;
};

struct LoopStatus {
    LoopState state = LoopState::Stopped;
    std::string detail;
    /// Empty until they have been chosen.
    std::string backend;
    std::vector<DeviceId> devices;
    /// Those of each sensor on another rank, such as "rank1:gpu0".
    std::vector<std::string> remoteDevices;
    /// 0 until it is known.
    std::size_t coefficients = 0;
    double rateHz = 0;
    WaitMethod waitMethod = WaitMethod::Semaphore;
    /// How long a running loop has had no frame, once that is longer than its camera's rate explains.
    std::optional<double> silentSeconds;
    /// The input that is silent, where the loop has several.
    std::string silentInput;
    OpenReason openReason = OpenReason::NeverClosed;
    /// Empty while the loop is closed or has never been.
    std::string openedBecause;
    bool canUndo = false;
    /// Rises whenever settings come into force.
    std::uint64_t generation = 0;
    /// Whether the operator has made or changed it since it was read from a file, or saved to one.
    bool unsaved = false;
    std::optional<JobStatus> job;
    std::optional<TuningStatus> tuning;
};

} // namespace kiloloop
