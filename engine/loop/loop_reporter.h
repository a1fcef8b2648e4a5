#pragma once

#include "core/event_log.h"
#include "loop/loop_status.h"
#include "loop/settings.h"

#include <deque>

namespace kiloloop {

/// Keeps a loop's status, and turns what its frame path counts into events. Any thread but that path's.
class LoopReporter {
public:
    LoopReporter(std::string name, EventLog& events, const LoopMetrics& metrics, const LoopSwitch& loopSwitch)
        : m_name(std::move(name)), m_events(events), m_metrics(metrics), m_switch(loopSwitch) {}

    void say(Severity severity, const std::string& text) const { m_events.add(severity, m_name, text); }
    /// An event too, if it is a change.
    void setState(LoopState state, const std::string& detail);
    void update(const std::function<void(LoopStatus&)>& change);
    /// So that a report can say which of several it is about. A mirror's channels may rightly be silent.
    void noteInputs(const Wiring& wiring);
    /// Call often, and at once after opening or closing.
    void catchUp();

    LoopStatus status() const;
    /// The time since the last frame or change of state.
    Duration quietFor() const;

private:
    struct Sample {
        Instant time;
        std::uint64_t frames = 0;
    };

    /// Empty for an input that has no name.
    std::string sentenceNaming(std::size_t input) const;
    std::string explainOpening(OpenReason reason) const;
    void measureRate(Instant now);
    /// Says whether the input has just fallen silent.
    bool watchForSilence(Instant now);

    std::string m_name;
    EventLog& m_events;
    const LoopMetrics& m_metrics;
    const LoopSwitch& m_switch;
    mutable std::mutex m_mutex;
    LoopStatus m_status;
    std::vector<std::string> m_inputs;
    std::vector<std::string> m_inputTexts;
    bool m_expectsFrames = true;
    std::array<std::uint64_t, kFrameErrorKinds> m_reported{};
    std::deque<Sample> m_samples;
    Instant m_stateSince = Clock::now();
    Instant m_lastFrame;
    Instant m_lastProgress;
    std::uint64_t m_progress = 0;
    std::optional<Stage> m_stalledIn;
};

} // namespace kiloloop
