#include "loop/tuning_thread.h"

#include "core/error.h"

namespace kiloloop {

TuningThread::TuningThread(const Pipeline& pipeline, LoopReporter& reporter)
    : m_reporter(reporter), m_link(pipeline.controller->law().link()), m_telemetry(pipeline.telemetry),
      m_fallbacks(m_link->fallbacks) {
    m_reporter.update([](LoopStatus& status) { status.tuning.emplace(); });
    m_thread.emplace("kl-tuner", 10ms, [this] {
        try {
            work();
        } catch (const std::bad_alloc& error) {
            m_reporter.say(Severity::Fault, "Tuning cannot go on. " + describe(error));
            m_ending = true;
        }
    });
}

TuningThread::~TuningThread() {
    m_ending = true;
    m_thread.reset();
    m_reporter.update([](LoopStatus& status) { status.tuning.reset(); });
}

bool TuningThread::serves(const Pipeline& pipeline) const {
    return pipeline.controller->law().link() == m_link &&
           &pipeline.telemetry.writer(Ring::Filter) == &m_telemetry.writer(Ring::Filter);
}

std::shared_ptr<const FilterBank> TuningThread::learnedFilters() const {
    const std::scoped_lock lock{m_mutex};
    return m_learned;
}

void TuningThread::work() {
    if (m_ending) return;
    Tuner& tuner = m_tuner ? *m_tuner : m_tuner.emplace(m_link);
    tuner.takeFrames();
    if (const std::uint64_t fallbacks = m_link->fallbacks; std::exchange(m_fallbacks, fallbacks) != fallbacks) {
        m_reporter.say(Severity::Info,
                       "The residual grew, so tuning went back to the plain integrator, and is learning afresh.");
        const std::scoped_lock lock{m_mutex};
        m_learned = nullptr;
    }

    const Instant begun = Clock::now();
    const bool learns = tuner.isDue() && begun >= m_nextFit;
    if (learns) {
        tuner.learn([this] { return m_ending.load(); });
        m_nextFit = begun + 2 * (Clock::now() - begun); // So that it takes half of a core at most.
    }
    // Also once a second, so that a recording which begins later has the filters too.
    if (learns || tuner.findings().has_value() != m_publishedFindings || begun >= m_nextPublishing) publish(tuner);
}

void TuningThread::publish(const Tuner& tuner) {
    const LawCalibration& calibration = m_link->calibration();
    const std::size_t taps = calibration.learnedTaps();
    const auto bank = std::make_shared<FilterBank>(calibration.modes(), taps);
    std::vector<float> slice(2 * taps * calibration.modes());
    for (std::size_t mode = 0; mode < calibration.modes(); ++mode) {
        const Filter& filter = tuner.filters()[mode];
        bank->set(mode, filter);
        std::ranges::copy(filter.numerator, &slice[2 * taps * mode]);
        std::ranges::copy(filter.denominator, &slice[2 * taps * mode + taps]);
    }
    m_telemetry.writer(Ring::Filter).publish<float>(slice);
    m_nextPublishing = Clock::now() + 1s;

    TuningStatus now;
    if (const std::optional<TuningFindings>& found = tuner.findings())
        now = {found->improvement, found->plant.opticalGain, found->plant.delay};
    now.fallbacks = m_fallbacks;
    m_reporter.update([&](LoopStatus& status) { status.tuning = now; });
    m_publishedFindings = tuner.findings().has_value();
    const std::scoped_lock lock{m_mutex};
    if (m_publishedFindings) m_learned = bank;
}

} // namespace kiloloop
