#pragma once

#include "loop/integrator.h"
#include "loop/live_values.h"
#include "loop/telemetry.h"

namespace kiloloop {

/// The streams that a loop is attached to.
struct Ports {
    /// Attaches to the input. The output follows once its shape is known.
    Ports(const StreamFolder& folder, const Wiring& wiring);

    /// Takes the output for this loop, and says whether it had to be created.
    bool openOutput(const Calibration& calibration, const StreamStyle& style);

    StreamWriter& writer() const noexcept { return *output; }
    /// Gives back the semaphore and the locks at once, though others may keep the mappings for a while.
    void letGo() noexcept;

    StreamReader input;
    InputFormat format;
    FrameSource source;
    std::unique_ptr<StreamWriter> output;
    /// Whether others may drive the output while the loop is open.
    bool sharesOutput;
};

/// Throws unless the stream can take the calibration's results.
void requireFittingOutput(const Stream& output, const Calibration& calibration);

/// The devices that a loop runs on, of either kind of pass.
class Workers {
public:
    Workers(const Calibration& first, const FrameSource& source, const std::atomic<bool>& abandoned);

    std::unique_ptr<Pass> prepare(const Calibration& calibration, const FrameSource& source) const;

    const std::vector<DeviceId>& devices() const { return m_devices; }
    std::string_view backend() const;
    /// Empty where there was nothing to choose.
    std::string account() const { return m_crew ? m_crew->account() : std::string{}; }

private:
    const std::atomic<bool>& m_abandoned;
    std::optional<Crew> m_crew;
    std::shared_ptr<parallel::Executor> m_executor;
    std::shared_ptr<void> m_announcement;
    std::vector<DeviceId> m_devices;
};

/// A calibration with all that the frame path needs in order to run it. Swapping one for another is a change of
/// pointer.
struct Rig {
    /// What is still right in `before`, which may be null, is shared with it.
    Rig(std::shared_ptr<const Calibration> calibration, std::shared_ptr<Ports> ports, const Workers& workers,
        const StreamStyle& style, const Rig* before);

    std::shared_ptr<const Calibration> calibration;
    std::shared_ptr<Ports> ports;
    LiveValues live;
    std::shared_ptr<Pass> pass;
    Telemetry telemetry;
    Integrator integrator;
    AlignedVector<float> command;
};

} // namespace kiloloop
