#include "realtime/sensor_set_path.h"

namespace kiloloop {
namespace {

/// One thread can sleep on only one semaphore, so it looks at the other streams this often while frames flow.
constexpr Duration kLookPeriod = 50us;

/// Two ranks' clocks agree to within this, so a shorter time on the network cannot be told from none.
constexpr Duration kClockError = 250us;
/// A result is late if the network took longer than this, and than its camera's period.
constexpr Duration kMinLate = 1ms;
/// A late one is used unless the other sensors have moved on, or it took longer than this too.
constexpr Duration kMaxTransit = 100ms;
constexpr unsigned kLateFrames = 10;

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

// Another rank does its frame again by itself, once it hears of the new generation.
void SensorSetPath::startFrameAgain(const Pipeline& pipeline) noexcept {
    for (std::size_t sensor = 0; sensor < m_frames.size(); ++sensor) {
        if (pipeline.programs.remoteParts[sensor] != nullptr) m_pairing.withdraw(sensor);
        m_frames[sensor].toMultiply = m_pairing.has(sensor);
    }
}

bool SensorSetPath::look(Pipeline& pipeline, std::size_t sensor, Wait wait) noexcept {
    if (pipeline.programs.remoteParts[sensor] != nullptr) return lookAtRank(pipeline, sensor, wait);
    const std::optional<FrameBand> band = feed(sensor).next(wait);
    if (!band) return false;
    m_times.arrived = Clock::now();
    m_newest = sensor;
    m_frames[sensor] = {*band, feed(sensor).acquisitionOf(*band), true};
    m_frames[sensor].band.flux = pipeline.sensors[sensor].givenFlux();
    if (m_pairing.noteArrival(sensor, m_times.arrived)) metrics().add(FrameError::Unpaired, sensor);
    return true;
}

bool SensorSetPath::lookAtRank(Pipeline& pipeline, std::size_t sensor, Wait wait) noexcept {
    RemotePart& part = *pipeline.programs.remoteParts[sensor];
    if (wait.timeout > 0ns) std::this_thread::sleep_for(wait.timeout);
    part.input().sendOrder();
    bool came = false;
    // A result that has waited may have newer ones behind it.
    for (const rank_protocol::Partial* partial = nullptr;
         (!came || part.transit() > kClockError) && (partial = part.poll()) != nullptr; came = true)
        takePartial(pipeline, sensor, *partial);
    return came;
}

void SensorSetPath::takePartial(Pipeline& pipeline, std::size_t sensor,
                                const rank_protocol::Partial& partial) noexcept {
    RemotePart& part = *pipeline.programs.remoteParts[sensor];
    // Frames are paired, and timed, by when they came to their own hosts.
    const Instant arrived =
        Clock::now() - (partial.sent - partial.arrived) - std::max(part.transit() - kClockError, 0ns);
    if (arrived > m_times.arrived) m_times.arrived = m_times.submitted = arrived;
    Frame& frame = m_frames[sensor];
    frame.band = {.flux = partial.givenFlux, .count = partial.frame};
    frame.acquired = partial.acquired;
    metrics()[FrameError::Missed].add(partial.missed);
    if (m_pairing.noteArrival(sensor, arrived))
        metrics().add(m_frames.size() > 1 ? FrameError::Unpaired : FrameError::Missed, sensor);
    noteLight(pipeline, sensor, partial.light, partial.givenFlux);
    if (const bool tooLate = judgeLateness(sensor, part.leastTransit()); tooLate || partial.torn) {
        m_pairing.withdraw(sensor);
        return noteRejection(tooLate ? FrameError::Late : FrameError::Torn, sensor);
    }
    watchForFreezing(pipeline, sensor, part.result().values);
    const FrameSource pixels = part.input().wantsPixels() ? part.awaitPixels() : FrameSource{};
    if (pixels.memory.empty() || averager(sensor) == nullptr) return;
    averager(sensor)->read(pixels, frame.band);
    averager(sensor)->add(frame.band, part);
}

bool SensorSetPath::judgeLateness(std::size_t sensor, Duration transit) noexcept {
    const Duration period = m_pairing.period(sensor);
    const bool late = transit > std::max(period, kMinLate);
    unsigned& run = m_frames[sensor].lateRun;
    run = late ? run + 1 : 0;
    if (run >= kLateFrames) loopSwitch().open(OpenReason::RankLate, sensor);
    return late && (transit > kMaxTransit || m_pairing.overtaken(sensor));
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
    for (std::size_t sensor = 0; sensor < m_frames.size(); ++sensor) {
        if (const RemotePart* part = pipeline.programs.remoteParts[sensor])
            part->input().noteUsed(m_frames[sensor].band.count);
    }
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
