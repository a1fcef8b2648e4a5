#pragma once

#include "core/threads.h"
#include "loop/loop_reporter.h"
#include "realtime/pipeline.h"
#include "tuning/tuner.h"

namespace kiloloop {

/// Runs a loop's tuner on a thread of its own, and tells of what that does in the status, the events and a ring.
class TuningThread {
public:
    TuningThread(const Pipeline& pipeline, LoopReporter& reporter);
    TuningThread(const TuningThread&) = delete;
    TuningThread& operator=(const TuningThread&) = delete;
    ~TuningThread();

    /// Whether it goes on as it is for that pipeline.
    [[nodiscard]] bool serves(const Pipeline& pipeline) const;
    /// Any thread. Those that were last in force, even if the loop has since opened. Null if there have been none, or
    /// they were given up.
    std::shared_ptr<const FilterBank> learnedFilters() const;

private:
    void work();
    void publish(const Tuner& tuner);

    LoopReporter& m_reporter;
    const std::shared_ptr<LearningLink> m_link;
    const Telemetry m_telemetry;
    std::atomic<bool> m_ending{false};

    /// The thread's own. It makes the tuner, whose window is large.
    std::optional<Tuner> m_tuner;
    Instant m_nextFit;
    Instant m_nextPublishing;
    std::uint64_t m_fallbacks = 0;
    bool m_publishedFindings = false;

    mutable std::mutex m_mutex;
    std::shared_ptr<const FilterBank> m_learned;
    std::optional<PeriodicThread> m_thread;
};

} // namespace kiloloop
