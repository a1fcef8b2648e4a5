#include "realtime/combiner.h"
#include <algorithm>
#include <mutex>

namespace kiloloop {

namespace {

constexpr Duration kRampPeriod = 1ms;
/// Writers need not post, and one thread can sleep on only one semaphore. So it looks at every channel this often
/// while frames flow, and ever more rarely after they have stopped.
constexpr Duration kMinNap = 50us;
constexpr Duration kMaxNap = 1ms;
constexpr Duration kIdleCheckPeriod = 50ms;

} // namespace

void Combiner::begin(Pipeline& pipeline, Pipeline* last) noexcept {
    std::unique_lock lock{m_access.lock, std::defer_lock};
    if (last == nullptr) lock.lock(); // A swap is a request, and so has the lock already.
    for (std::size_t i = 0; last != nullptr && i < pipeline.channels.size(); ++i) {
        if (pipeline.channels[i] != last->channels[i]) pipeline.channels[i]->carryOnFrom(*last->channels[i]);
    }
    m_pipeline = &pipeline;
    m_expected = nullptr;
    m_published = Clock::now();
    if (last == nullptr) ++m_access.runs;
    m_access.combiner = this;
    pipeline.sum->startFrom(pipeline.ports->output->stream());
    readChannels();
    republish(m_published);
}

void Combiner::end(Pipeline& /*pipeline*/) noexcept {
    const std::scoped_lock lock{m_access.lock};
    m_access.combiner = nullptr;
}

void Combiner::serve(const std::function<void()>& request) noexcept {
    const std::scoped_lock lock{m_access.lock};
    request();
    catchUp();
}

void Combiner::turn(Pipeline& pipeline) noexcept {
    const Instant now = Clock::now();
    if (now >= m_nextIdleCheck) checkWhileIdle(pipeline, now);
    const bool newOffset = pipeline.offset.image().hasNews();
    if (newOffset || now >= m_nextRampStep.load() || std::ranges::any_of(pipeline.channels, &Channel::hasNews)) {
        const std::scoped_lock lock{m_access.lock};
        const bool goodOffset = newOffset && pipeline.offset.refresh();
        if (newOffset && !goodOffset) m_metrics[FrameError::BadOffset].add();
        if (newOffset) m_lastNews = now;
        const bool newFrame = readChannels();
        if (newFrame || goodOffset || now >= m_nextRampStep.load()) republish(now);
        if (newFrame) noteArrival(now);
    } else if (const Wait wait = planWait(now, false); wait.spins) {
        relaxCpu();
    } else {
        const Duration nap = std::clamp<Duration>((now - m_lastNews.load()) / 16, kMinNap, kMaxNap);
        // The posts of a channel that a control loop adds up itself would only wake this thread for nothing.
        const Duration timeout = std::min<Duration>({nap, wait.timeout, m_nextRampStep.load() - now});
        nap < kMaxNap ? pipeline.channels[m_busiest]->awaitNews(timeout) : std::this_thread::sleep_for(timeout);
    }
}

void Combiner::catchUp() noexcept {
    if (std::ranges::none_of(m_pipeline->channels, &Channel::hasNews)) return;
    const Instant begun = Clock::now();
    if (readChannels()) republish(begun);
}

bool Combiner::readChannels() noexcept {
    bool any = false;
    for (std::size_t i = 0; i < m_pipeline->channels.size(); ++i) {
        Channel& channel = *m_pipeline->channels[i];
        const Channel::News news = channel.refresh(m_pipeline->sum->calibration().real);
        if (news == Channel::News::None) continue;
        m_busiest = i;
        m_lastNews = Clock::now();
        if (news != Channel::News::Taken) {
            m_metrics.add(news == Channel::News::Torn ? FrameError::TornChannel : FrameError::BadChannel, i);
            continue;
        }
        any = true;
        if (&channel == m_expected) m_expected = nullptr; // Another program's values may be of any size.
    }
    return any;
}

void Combiner::addUp() noexcept {
    m_pipeline->sum->addUp(m_pipeline->channels, m_expected, m_pipeline->offset.values());
}

bool Combiner::haltIfOutputIsLost() noexcept {
    for (const StreamWriter* output : {m_pipeline->ports->output.get(), m_pipeline->ports->volts.get()}) {
        if (output == nullptr || halted()) continue;
        if (output->stream().disturbed()) {
            halt(OpenReason::OutputChanged);
        } else if (output->intruded()) {
            halt(OpenReason::SecondWriter);
        }
    }
    if (halted()) m_access.combiner = nullptr;
    return halted().has_value();
}

void Combiner::republish(Instant begun) noexcept {
    if (haltIfOutputIsLost()) return;
    addUp();
    publish(m_expected != nullptr ? m_expected->values() : std::span<const float>{}, {});
    record({}, m_begun - begun);
}

bool Combiner::expect(std::uint64_t inode) noexcept {
    if (haltIfOutputIsLost()) return false;
    if (m_expected != nullptr && m_expected->stream().inode() == inode) return true;
    const auto found =
        std::ranges::find(m_pipeline->channels, inode, [](const auto& channel) { return channel->stream().inode(); });
    if (found == m_pipeline->channels.end()) return false;
    m_expected = found->get();
    addUp();
    return true;
}

void Combiner::prepareOutputs() const noexcept {
    m_pipeline->sum->prefetch();
    m_pipeline->ports->output->prepare();
    if (m_pipeline->ports->volts) m_pipeline->ports->volts->prepare();
}

float Combiner::publish(std::span<const float> own, const FrameOrigin& origin) noexcept {
    m_begun = Clock::now();
    ChannelSum& sum = *m_pipeline->sum;
    const float share = sum.step(own);
    m_pipeline->ports->output->publish(sum.shape(), origin);
    if (StreamWriter* volts = m_pipeline->ports->volts.get()) volts->publish(sum.volts(), origin);
    m_nextRampStep = share < 1 ? m_begun + kRampPeriod : Instant::max();
    return share;
}

void Combiner::finishOwnFrame(std::span<const float> taken, const FrameOrigin& origin) noexcept {
    m_expected->noteOwnFrame(taken);
    record(origin, 0ns);
}

void Combiner::record(const FrameOrigin& origin, Duration reading) noexcept {
    const Instant now = Clock::now();
    const std::array<DeviceTimes, 1> host{};
    FrameTiming timing{.number = origin.inputNumber, .devices = host};
    timing[Stage::Wait] = m_begun - reading - std::exchange(m_published, now);
    timing[Stage::Read] = reading;
    timing[Stage::Publish] = now - m_begun;
    m_metrics.frames.add();
    m_metrics.add(timing);
    measureStrokeUse(now);

    Telemetry& telemetry = m_pipeline->telemetry;
    telemetry.append(Ring::Out, m_pipeline->sum->shape(), origin);
    if (const std::span<const float> offset = m_pipeline->offset.takeChange(); !offset.empty())
        telemetry.append(Ring::Offset, offset, origin);
    telemetry.append(timing, origin);
}

void Combiner::measureStrokeUse(Instant now) noexcept {
    const ChannelSum& sum = *m_pipeline->sum;
    const StrokeUse use = strokeUseOf(sum.shape(), sum.calibration().real, m_pipeline->output.limits.stroke);
    m_metrics.strokeUsed.add(now, use.used);
    m_metrics.saturated.add(now, use.saturated);
    m_lastMeasured = now;
}

void Combiner::checkWhileIdle(Pipeline& pipeline, Instant now) noexcept {
    m_nextIdleCheck = now + kIdleCheckPeriod;
    for (std::size_t i = 0; i < pipeline.channels.size(); ++i) {
        if (!pipeline.channels[i]->takeAbandonedWrite(now)) continue;
        const std::scoped_lock lock{m_access.lock};
        m_metrics.add(FrameError::TornChannel, i);
    }
    if (now - m_lastMeasured.load() < kIdleCheckPeriod) return;
    const std::scoped_lock lock{m_access.lock};
    if (!haltIfOutputIsLost()) measureStrokeUse(now);
}

} // namespace kiloloop
