#pragma once

#include "controller/controller.h"
#include "controller/error_signal.h"
#include "mirror/channel_sum.h"
#include "mirror/live_offset.h"
#include "ranks/remote_part.h"
#include "realtime/ports.h"
#include "realtime/telemetry.h"
#include "sensor/repeat_detector.h"
#include "sensor/sensor.h"

namespace kiloloop {

/// What a pipeline has on its devices.
struct DevicePrograms {
    /// All that they depend on.
    struct Identity {
        bool operator==(const Identity&) const = default;

        std::vector<std::shared_ptr<const void>> arrays;
        /// Each sensor's alpha and flux, and whether another rank must measure its light for `min_flux`.
        std::vector<std::tuple<double, Flux, bool>> scaling;
    };

    Identity identity;
    /// It does the arithmetic of the sensor and the controller too, so that a frame needs one trip to a device.
    std::shared_ptr<Reconstructor> reconstructor;
    /// With several sensors, the columns of each. The reconstructor then only adds up their results, and goes on from
    /// there.
    std::vector<std::shared_ptr<Reconstructor>> parts;
    /// For each of those, itself if it is on another rank, and otherwise null.
    std::vector<RemotePart*> remoteParts;
    /// Whether the parts share no threads, and so may work at the same time.
    bool partsOverlap = false;
};

/// The four stages of one calibration, ready to run. One pipeline takes the place of another between two frames, and
/// shares with it whatever has not changed.
struct Pipeline {
    Reconstructor& reconstructor() const noexcept { return *programs.reconstructor; }
    /// Gives the devices the controller's state for the next frame, if there is a controller.
    void passOnTerms() const noexcept {
        if (controller) reconstructor().setTerms(error->foldInto(controller->terms()));
    }

    std::shared_ptr<const Ports> ports;

    std::vector<Sensor> sensors;
    /// One for each sensor, where a frozen camera would not at once freeze what the controller acts on; otherwise none.
    std::vector<std::shared_ptr<FreezeWatch>> freezeWatches;

    DevicePrograms programs;

    /// All three are null where the reconstructor's result goes straight to the output.
    std::unique_ptr<ErrorSignal> error;
    std::unique_ptr<Controller> controller;
    std::shared_ptr<ModeMonitor> modeMonitor;

    /// A mirror with channels has these two, and none of the stages above.
    std::vector<std::shared_ptr<Channel>> channels;
    std::unique_ptr<ChannelSum> sum;

    OutputCalibration output;
    LiveOffset offset;

    Telemetry telemetry;
    /// When it came into force: the first frame's number in the timing ring, and the Unix time.
    std::uint64_t firstFrame = 0;
    double inForceSince = 0;
};

} // namespace kiloloop
