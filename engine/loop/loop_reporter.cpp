#include "loop/loop_reporter.h"

#include "core/text.h"

namespace kiloloop {
namespace {

constexpr Duration kStall = 500ms;
constexpr Duration kRateWindow = 1s;

constexpr std::array<const char*, kFrameErrorKinds> kFrameErrorTexts{
    "Rejected a frame that was overwritten while it was read.",
    "Rejected a frame that gave no finite result: it has too little light, NaN or an infinity.",
    "Rejected a wild frame: it has an impossible value, or asks for a step of more than ten times 'max_step'.",
    "Rejected a frame whose light could not be told from darkness.",
    "Rejected a frame that was the same, to the last bit, as those before it.",
    "Rejected a result that came from another rank too late for its frame.",
    "Rejected a torn frame of a channel, whose last good one stays.",
    "Rejected a frame of a channel that is not finite, with NaN or an infinity; its last good one stays.",
    "Missed a frame: the next came before the loop was ready for it.",
    "Refused a frame of 'offset' that is not finite, or lies beyond the stroke; the last good one stays.",
    "Scaled a step down to 'max_step'.",
    "The input's writer posts without adding to cnt0, so its frames are not seen. It must count each one.",
    "Passed over a frame, since the next came before the other sensors had sent theirs.",
    "Refused a frame of 'setpoint' or 'setpoint_shape' that is not finite, or lies beyond the stroke; the last good "
    "one stays."};

} // namespace

void LoopReporter::setState(LoopState state, const std::string& detail) {
    {
        const std::scoped_lock lock{m_mutex};
        if (m_status.state == state && m_status.detail == detail) return;
        m_status.state = state;
        m_stateSince = Clock::now();
        m_status.silentSeconds.reset();
        m_status.detail = detail;
    }
    const Severity trouble = state == LoopState::Failed ? Severity::Fault : Severity::Warning;
    say(state == LoopState::Running || state == LoopState::Stopped ? Severity::Info : trouble,
        fmt::format("Now {}. {}", nameOf(state), detail));
}

void LoopReporter::update(const std::function<void(LoopStatus&)>& change) {
    const std::scoped_lock lock{m_mutex};
    change(m_status);
}

void LoopReporter::noteInputs(const Wiring& wiring) {
    const std::scoped_lock lock{m_mutex};
    const bool areChannels = wiring.stages().sumsChannels();
    m_inputs = wiring.addsUpSensors() || areChannels ? wiring.inputs : std::vector<std::string>{};
    m_inputTexts.clear();
    for (std::size_t i = 0; i < m_inputs.size(); ++i) m_inputTexts.push_back(wiring.describeInput(i));
    m_expectsFrames = !areChannels;
}

std::string LoopReporter::sentenceNaming(std::size_t input) const {
    return input < m_inputs.size() ? fmt::format(" It is stream {}.", m_inputTexts[input]) : "";
}

std::string LoopReporter::explainOpening(OpenReason reason) const {
    const std::size_t sensor = m_switch.blamedSensor().value_or(m_inputs.size());
    return std::string{whyOpen(reason)} +
           (sensor < m_inputs.size() ? fmt::format(", on {}", m_inputTexts[sensor]) : "");
}

void LoopReporter::measureRate(Instant now) {
    m_samples.push_back({now, m_metrics.frames.value()});
    while (now - m_samples.front().time > kRateWindow) m_samples.pop_front();
    const double seconds = toSeconds(now - m_samples.front().time);
    if (seconds > 0)
        m_status.rateHz = static_cast<double>(m_samples.back().frames - m_samples.front().frames) / seconds;
}

bool LoopReporter::watchForSilence(Instant now) {
    const Instant last = std::max(m_metrics.cadence.lastArrival().value_or(m_stateSince), m_stateSince);
    const bool silent = m_expectsFrames && m_status.state == LoopState::Running &&
                        m_metrics.stage.load() == Stage::Wait &&
                        m_metrics.cadence.isSilence(now - last, toSeconds(kStall));
    const bool wasSilent = m_status.silentSeconds.has_value();
    m_status.silentSeconds = silent ? std::optional{toSeconds(now - last)} : std::nullopt;
    return silent && !wasSilent && last != m_stateSince;
}

void LoopReporter::catchUp() {
    struct PendingEvent {
        Severity severity;
        std::string text;
        std::uint64_t count = 1;
    };
    std::vector<PendingEvent> news;
    std::unique_lock lock{m_mutex};
    const Instant now = Clock::now();
    measureRate(now);
    if (watchForSilence(now))
        news.push_back({Severity::Warning, "The input has fallen silent: its frames have stopped coming." +
                                               sentenceNaming(m_metrics.longestSilent.value())});
    for (std::size_t kind = 0; kind < kFrameErrorKinds; ++kind) {
        const std::uint64_t count = m_metrics.frameErrors[kind].value();
        if (count > m_reported[kind])
            news.push_back({Severity::Warning,
                            kFrameErrorTexts[kind] + sentenceNaming(m_metrics.errorSources[kind].value() - 1),
                            count - m_reported[kind]});
        m_reported[kind] = count;
    }
    if (const OpenReason reason = m_switch.reason(); std::exchange(m_status.openReason, reason) != reason) {

        const bool returns = m_switch.wentBack();
        news.push_back(
            {isFault(reason) ? Severity::Fault : Severity::Info,
             reason == OpenReason::None
                 ? "Closed the loop."
                 : fmt::format("Opened the loop, {}: {}.",
                               returns ? "taking the mirror back to its last good command" : "holding the mirror",
                               explainOpening(reason))});
    }
    const Stage stage = m_metrics.stage.load();
    const std::uint64_t progress = m_metrics.frames.value() + m_metrics.rejected();
    if (std::exchange(m_progress, progress) != progress) m_lastFrame = now;
    if (m_lastFrame == now || stage == Stage::Wait) m_lastProgress = now;
    const bool stalled = now - m_lastProgress > kStall;
    if (stalled && !m_stalledIn) {
        news.push_back({Severity::Fault, fmt::format("{}{}.", kStalled, kStageNames[static_cast<std::size_t>(stage)])});
    }
    m_stalledIn = stalled ? std::optional{stage} : std::nullopt;
    lock.unlock();
    const WarningCollector notTheCallers; // These come from the frames, whichever command happens to report them.
    for (const PendingEvent& event : news) m_events.add(event.severity, m_name, event.text, event.count);
}

Duration LoopReporter::quietFor() const {
    const std::scoped_lock lock{m_mutex};
    return Clock::now() - std::max(m_lastFrame, m_stateSince);
}

LoopStatus LoopReporter::status() const {
    const std::scoped_lock lock{m_mutex};
    LoopStatus status = m_status;
    status.openReason = m_switch.reason();
    status.openedBecause = explainOpening(status.openReason);
    if (status.silentSeconds && !m_inputs.empty())
        status.silentInput = m_inputs[std::min<std::size_t>(m_metrics.longestSilent.value(), m_inputs.size() - 1)];
    if (m_stalledIn && status.state == LoopState::Running) {
        status.detail = fmt::format("{}{}.", kStalled, kStageNames[static_cast<std::size_t>(*m_stalledIn)]);
    }
    return status;
}

} // namespace kiloloop
