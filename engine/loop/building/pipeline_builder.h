#pragma once

#include "loop/building/loop_devices.h"
#include "loop/loop_context.h"

#include "realtime/pipeline.h"

namespace kiloloop {

/// Attaches a loop to its streams, chooses its devices, and makes a pipeline of each calibration. All of that can be
/// slow. It is for one thread at a time.
class PipelineBuilder {
public:
    explicit PipelineBuilder(LoopShared& loop) : m_loop(loop) {}

    /// The first pipeline on newly attached streams. `seen` are the inputs for which the calibration was made.
    std::shared_ptr<Pipeline> attach(const Calibration& calibration, std::span<const Stream> seen);
    /// The successor of one that runs.
    std::shared_ptr<Pipeline> rebuild(const Calibration& calibration, const Pipeline& running);
    /// Holds it until the next, so that attaching again finds its matrix on the device.
    void keep(std::shared_ptr<const Pipeline> pipeline) { m_kept = std::move(pipeline); }
    /// Gives up the devices and the rings, once the loop has stopped.
    void release();

private:
    void openInput(Ports& ports, const Wiring& wiring, std::size_t sensor, const InputFormat& format) const;
    void openOutput(Ports& ports, const Calibration& calibration);
    void openMirrorStreams(Ports& ports, const Calibration& calibration) const;
    void chooseDevices(const Calibration& calibration, const Ports& ports);
    void tellOfRemoteDevices(const DevicePrograms& programs, bool fresh) const;
    std::shared_ptr<Pipeline> build(const Calibration& calibration, const std::shared_ptr<const Ports>& ports,
                                    const Pipeline* before);

    LoopShared& m_loop;
    std::unique_ptr<LoopDevices> m_devices;
    bool m_chosenWithoutMatrix = false;

    std::shared_ptr<const Pipeline> m_kept;
    /// Whether the loop has found a mirror's stream that it did not create, and so must leave that to its owner.
    bool m_mirrorHasOwner = false;
    std::optional<std::uint64_t> m_createdInode;
};

/// A pipeline like `before`, for a calibration that differs from its own only in tuning. Quick, and for any thread.
std::shared_ptr<Pipeline> retune(const Pipeline& before, const Calibration& calibration, const StreamStyle& style);

} // namespace kiloloop
