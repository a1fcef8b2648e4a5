#include "realtime/sensor_set_path.h"

namespace kiloloop {
namespace {

/// One thread can sleep on only one semaphore, so it looks at the other streams this often while frames flow.
constexpr Duration kLookPeriod = 50us;

} // namespace

void SensorSetPath::turn(Pipeline& pipeline) noexcept {
    const Instant now = Clock::now();
    const Wait wait = planWait(now, m_begun);
    const auto lookAtAll = [&] {
        bool any = false;
        for (std::size_t sensor = 0; sensor < m_frames.size(); ++sensor)
            any = look(pipeline, sensor, {0ns, wait.spins}) || any;
        return any;
    };
    const std::optional<std::size_t> awaited = m_pairing.awaited(now);
    bool came = lookAtAll();
    if (!came && awaited && !wait.spins) {
        const Duration nap = std::max<Duration>((now - m_times.arrived) / 16, kLookPeriod);
        came = look(pipeline, *awaited, {std::min(nap, wait.timeout)});
        if (came) lookAtAll();
    }
    if (came && !std::exchange(m_begun, true)) noteArrival(m_times.arrived);
    multiply(pipeline);
    if (halted()) return;
    if (loopSwitch().closed()) m_pairing.withdrawOverdue(Clock::now());
    if (!m_pairing.awaited(Clock::now())) {
        finishSet(pipeline);
        resumeWaiting();
    } else if (now >= m_nextIdle) {
        idle(pipeline, m_pairing.longestSilent());
    } else {
        return;
    }
    m_nextIdle = now + kMaxWait;
}

void SensorSetPath::startFrameAgain() noexcept {
    for (std::size_t sensor = 0; sensor < m_frames.size(); ++sensor)
        m_frames[sensor].toMultiply = m_pairing.has(sensor);
}

bool SensorSetPath::look(Pipeline& pipeline, std::size_t sensor, Wait wait) noexcept {
    const std::optional<FrameBand> band = feed(sensor).next(wait);
    if (!band) return false;
    m_times.arrived = Clock::now();
    m_newest = sensor;
    m_frames[sensor] = {*band, feed(sensor).acquisitionOf(*band), true};
    m_frames[sensor].band.flux = pipeline.sensors[sensor].givenFlux();
    if (m_pairing.noteArrival(sensor, m_times.arrived)) metrics().add(FrameError::Unpaired, sensor);
    return true;
}

void SensorSetPath::multiply(Pipeline& pipeline) noexcept {
    if (std::ranges::none_of(m_frames, &Frame::toMultiply)) return;
    showStage(Stage::Multiply);
    m_times.submitted = Clock::now();
    const bool overlap = pipeline.programs.partsOverlap;
    for (std::size_t sensor = 0; sensor < m_frames.size() && overlap; ++sensor) submitPart(pipeline, sensor);
    for (std::size_t sensor = 0; sensor < m_frames.size(); ++sensor) {
        if (!overlap) submitPart(pipeline, sensor);
        if (std::exchange(m_frames[sensor].toMultiply, false)) completePart(pipeline, sensor);
    }
    showStage(Stage::Wait);
}

void SensorSetPath::submitPart(Pipeline& pipeline, std::size_t sensor) noexcept {
    Frame& frame = m_frames[sensor];
    if (frame.toMultiply && input(sensor).reader.disturbed()) {
        frame.toMultiply = false;
        halt(OpenReason::InputChanged);
    }
    if (!frame.toMultiply) return;
    if (averager(sensor) != nullptr) averager(sensor)->read(input(sensor).source, frame.band);
    pipeline.programs.parts[sensor]->submit(frame.band);
}

void SensorSetPath::completePart(Pipeline& pipeline, std::size_t sensor) noexcept {
    Reconstructor& part = *pipeline.programs.parts[sensor];
    const FrameBand& band = m_frames[sensor].band;
    m_times.measuringLight = measureLight(pipeline, sensor, part, band);
    part.awaitInput();
    const bool whole = input(sensor).stream().intact({band.count, band.slice}) && !input(sensor).reader.disturbed();
    if (!part.complete()) return halt(OpenReason::DeviceFault, part.fault());
    if (!whole) {
        m_pairing.withdraw(sensor);
        return noteRejection(FrameError::Torn, sensor);
    }
    watchForFreezing(pipeline, sensor, part.result().values);
    if (averager(sensor) != nullptr) averager(sensor)->add(band, part);
}

void SensorSetPath::finishSet(Pipeline& pipeline) noexcept {
    m_pairing.clear();
    m_begun = false;
    refreshSetpoint(pipeline);
    Reconstructor& reconstructor = pipeline.reconstructor();
    showStage(Stage::Multiply);
    reconstructor.submit({.index = static_cast<unsigned>(m_newest)});
    prepareOutput(pipeline, m_times.arrived);
    if (!reconstructor.complete()) return halt(OpenReason::DeviceFault, reconstructor.fault());
    m_times.computed = Clock::now();

    showStage(Stage::Publish);
    // Whatever spoils a sensor's frame spoils every value of its share.
    const auto& parts = pipeline.programs.parts;
    const auto spoilt =
        std::ranges::find_if(parts, [](const auto& part) { return !std::isfinite(part->result().values[0]); });
    const FrameOrigin origin{m_frames[0].band.count, m_frames[0].acquired};
    const std::uint64_t delivered = metrics().frames.value();
    std::array<double, kMaxSensors> counts{};
    std::ranges::transform(m_frames, counts.begin(),
                           [](const Frame& frame) { return static_cast<double>(frame.band.count); });
    deliver(pipeline, origin, m_times,
            spoilt != parts.end() ? std::optional<std::size_t>{spoilt - parts.begin()} : std::nullopt);
    if (metrics().frames.value() != delivered)
        pipeline.telemetry.writer(Ring::Inputs).publish<double>(std::span{counts}.first(m_frames.size()), origin);
    reconstructor.maintain();
}

} // namespace kiloloop
