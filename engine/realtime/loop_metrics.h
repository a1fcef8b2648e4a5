#pragma once

#include "core/histogram.h"
#include "mvm/reconstructor.h"
#include "realtime/last_second.h"
#include "sensor/frame_cadence.h"

namespace kiloloop {

enum class Stage : std::uint8_t { Wait, Read, Calibrate, ToDevice, Multiply, FromDevice, Publish };
inline constexpr std::array<std::string_view, 7> kStageNames{"wait",     "read",        "calibrate", "to_device",
                                                             "multiply", "from_device", "publish"};

inline constexpr std::size_t kMaxSensors = 16;

/// A loop's own devices, and then one for each sensor on another rank.
inline constexpr std::size_t kMaxTimedDevices = kMaxDevices + kMaxSensors;

struct FrameTiming {
    /// The input's `cnt0`.
    std::uint64_t number = 0;
    std::array<Duration, kStageNames.size()> stages{};
    std::span<const DeviceTimes> devices;

    Duration& operator[](Stage stage) noexcept { return stages[static_cast<std::size_t>(stage)]; }
    /// From the frame's arrival to the end of publishing: every stage but the wait.
    Duration latency() const noexcept;
};

/// What can happen on any frame, and is therefore counted, to be reported later. Those before `Missed` reject it.
enum class FrameError : std::uint8_t {
    Torn,
    NotFinite,
    WildStep,
    Dim,
    Frozen,
    Late,
    TornChannel,
    BadChannel,
    Missed,
    BadOffset,
    LargeStep,
    Uncounted,
    Unpaired,
    BadSetpoint
};
inline constexpr std::size_t kFrameErrorKinds = 14;

/// A loop's counts and times. Its frame thread writes, and any thread reads.
struct LoopMetrics {
    void add(const FrameTiming& timing) noexcept;
    void clearTimes() noexcept;
    Counter& operator[](FrameError frameError) noexcept { return frameErrors[static_cast<std::size_t>(frameError)]; }
    std::uint64_t count(FrameError frameError) const noexcept {
        return frameErrors[static_cast<std::size_t>(frameError)].value();
    }
    void add(FrameError error, std::optional<std::size_t> input) noexcept {
        errorSources[static_cast<std::size_t>(error)].set(input ? *input + 1 : 0);
        (*this)[error].add();
    }
    std::uint64_t rejected() const noexcept;

    Counter frames;
    FrameCadence cadence;
    /// Of a loop with several inputs: the one that has been silent longest, and 1 more than the last to cause
    /// each error, or 0 if none is known to have.
    Counter longestSilent;
    std::array<Counter, kFrameErrorKinds> errorSources;
    std::array<Counter, kFrameErrorKinds> frameErrors;
    /// Of a control loop: the residual's mean square, and the two shares of `StrokeUse`.
    LastSecond residualSquare, strokeUsed, saturated;
    std::array<LastSecond, kMaxSensors> flux;
    /// Where the frame thread is at this instant.
    std::atomic<Stage> stage{Stage::Wait};
    Histogram latency;
    std::array<Histogram, kStageNames.size()> stages;
    std::array<Histogram, kMaxTimedDevices> devices;
};

} // namespace kiloloop
