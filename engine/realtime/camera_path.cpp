#include "realtime/camera_path.h"

namespace kiloloop {

void CameraPath::turn(Pipeline& pipeline) noexcept {
    const std::optional<FrameBand> band = feed(0).next(planWait(Clock::now(), midFrame()));
    if (feed(0).takeCutShort()) noteRejection(FrameError::Torn);
    if (!band) return idle(pipeline, 0);
    const Instant arrived = Clock::now();
    process(pipeline, *band, arrived);
    if (band->index == 0) noteArrival(arrived);
    resumeWaiting();
}

void CameraPath::process(Pipeline& pipeline, FrameBand band, Instant arrived) noexcept {
    Milestones times{.arrived = arrived};
    const SensorInput& camera = input(0);
    if (camera.reader.disturbed()) return halt(OpenReason::InputChanged);
    Reconstructor& reconstructor = pipeline.reconstructor();
    const bool last = !midFrame();

    showStage(Stage::Read);
    const FrameOrigin origin{band.count, last ? std::optional{feed(0).acquisitionOf(band)} : std::nullopt};
    if (last) {
        band.flux = pipeline.sensors[0].givenFlux();
        refreshSetpoint(pipeline);
    }
    if (averager(0) != nullptr) averager(0)->read(camera.source, band);

    showStage(Stage::Calibrate);
    times.submitted = Clock::now();
    reconstructor.submit(band);
    showStage(Stage::ToDevice);
    if (last) {
        times.measuringLight = measureLight(pipeline, 0, reconstructor, band);
        prepareOutput(pipeline, times.arrived);
    } else {
        pipeline.sensors[0].light().noteEarlyBand(band);
    }
    reconstructor.awaitInput();
    const bool whole = camera.stream().intact({band.count, band.slice}) && !camera.reader.disturbed();

    showStage(Stage::Multiply);
    if (!reconstructor.complete()) return halt(OpenReason::DeviceFault, reconstructor.fault());
    times.computed = Clock::now();

    showStage(Stage::Publish);
    if (!whole) {
        feed(0).skipRest();
        noteRejection(FrameError::Torn);
    } else if (last) {
        watchForFreezing(pipeline, 0, reconstructor.result().residual);
        deliver(pipeline, origin, times);
        if (averager(0) != nullptr) averager(0)->add(band, reconstructor);
    }
    if (last) reconstructor.maintain();
}

} // namespace kiloloop
