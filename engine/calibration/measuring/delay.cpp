#include "calibration/measuring/delay.h"
#include "core/random.h"
#include "core/text.h"
#include <deque>

namespace kiloloop {

namespace {

constexpr unsigned kFirstHold = 64;
constexpr unsigned kMaxHold = 512;
constexpr std::size_t kMinSteps = 6;
constexpr Duration kPatience = 60s;
constexpr double kWantedError = 0.025;

[[noreturn]] void refuseUnseen(PokingBench& bench) {
    throw Error{fmt::format("Stream {} did not follow \"{}\" within {} frames.", bench.sensor().names(),
                            bench.mirror().stream().name(), kFirstHold),
                "Check the light and both streams, or raise the amplitude."};
}

/// Moves the mirror between plus and minus a pattern.
class Stepper {
public:
    Stepper(PokingBench& bench, std::span<const float> pattern) : m_bench(bench), m_pattern(pattern) {
        while (m_recent.size() < kBaselineFrames) remember(bench.sensor().read(1));
    }

    /// Makes the next step, and holds it for at least that many frames. `see` gets each frame's age, and how it differs
    /// from those before the step, signed as the step is. Returns how long after a frame the step was made.
    Duration step(unsigned hold, const std::function<void(unsigned, std::span<const float>)>& see) {
        SensorReader& sensor = m_bench.sensor();
        const double sign = m_steps++ % 2 == 0 ? 1 : -1;
        Signal baseline(m_recent.front().size());
        for (const Signal& frame : m_recent) addScaled(baseline, -sign / kBaselineFrames, frame);
        Instant frameTime;
        m_bench.mirror().poke(m_pattern, sign, [&] {
            const Duration lateness = sensor.awaitNextFrame();
            frameTime = Clock::now() - lateness;
            sensor.mark();
        });
        const Duration lateness = Clock::now() - frameTime;

        // The steps are uneven, so that they cannot keep time with a vibration.
        const unsigned last = hold + randomBits(m_steps) % (hold / 4);
        for (unsigned age = 0; age < last;) {
            const std::span<const float> frame = sensor.read(age + 1);
            remember(frame);
            age = sensor.cameras().front().age();
            if (age > hold || !sensor.age()) continue;
            Signal change = baseline;
            addScaled(change, sign, frame);
            see(age, change);
        }
        return lateness;
    }

private:
    static constexpr std::size_t kBaselineFrames = 3;

    void remember(std::span<const float> frame) {
        m_recent.emplace_back(frame.begin(), frame.end());
        if (m_recent.size() > kBaselineFrames) m_recent.pop_front();
    }

    PokingBench& m_bench;
    std::span<const float> m_pattern;
    std::deque<Signal> m_recent;
    std::uint64_t m_steps = 0;
};

/// What a step looks like after so many frames. Each new one is first compared with the sum of those before, which
/// noise alone agrees with only by chance.
struct Look {
    bool covers(unsigned age) const { return age <= lastAge && 4 * age > 3 * lastAge; }
    /// In standard errors.
    double certainty() const {
        const Estimate agreement = Estimate::of(agreements);
        return agreement.mean > 0 ? agreement.mean / std::max(agreement.error, 1e-9 * agreement.mean) : 0;
    }

    unsigned lastAge = 0;
    Signal sum;
    std::vector<double> agreements;
};

/// What the sensor shows of the pattern, in any unit. Nothing if it shows none within `hold` frames.
std::optional<Signal> findSignature(PokingBench& bench, Stepper& stepper, unsigned hold, Instant deadline) {
    const Signal zeros(bench.sensor().shape().elements());
    // In turbulence the earliest that shows it is the clearest.
    std::vector<Look> looks{{4, zeros}, {16, zeros}, {hold, zeros}};
    constexpr std::size_t kMaxSteps = 200;
    for (std::size_t step = 0; step < kMaxSteps && (step < kMinSteps || Clock::now() < deadline); ++step) {
        std::vector<Signal> seen(looks.size(), zeros);
        std::vector<double> frames(looks.size());
        stepper.step(hold, [&](unsigned age, std::span<const float> change) {
            for (std::size_t i = 0; i < looks.size(); ++i) {
                if (!looks[i].covers(age)) continue;
                addScaled(seen[i], 1, change);
                ++frames[i];
            }
        });
        for (std::size_t i = 0; i < looks.size(); ++i) {
            if (frames[i] == 0) continue;
            Look& look = looks[i];
            if (const double length = std::sqrt(bench.dot(look.sum, look.sum)); length > 0)
                look.agreements.push_back(bench.dot(seen[i], look.sum) / (length * frames[i]));
            addScaled(look.sum, 1 / frames[i], seen[i]);
        }
        const Look& clearest = *std::ranges::max_element(looks, {}, &Look::certainty);
        if (clearest.agreements.size() >= 4 &&
            clearest.certainty() > 4.5 + 60 / std::pow(clearest.agreements.size(), 1.5))
            return clearest.sum;
        if (step >= kMinSteps && looks.back().sum == zeros) break; // There is no noise to average.
    }
    return {};
}

/// A step that this process made late would show a frame late, so such steps are left out unless most are.
std::vector<StepTrial> timelyTrials(std::span<const std::pair<Duration, StepTrial>> all, double rateHz) {
    std::vector<Duration> lateness;
    for (const auto& [late, trial] : all) lateness.push_back(late);
    std::ranges::sort(lateness);
    const Duration allowed = std::max(lateness[lateness.size() / 2], fromSeconds(0.25 / rateHz));
    std::vector<StepTrial> timely;
    for (const auto& [late, trial] : all) {
        if (late <= allowed) timely.push_back(trial);
    }
    return timely;
}

/// Nothing if the sensor has not settled within a quarter of `hold`. `firstStep` is how far it showed the step from
/// rest.
std::optional<StepResponse> timeSteps(PokingBench& bench, Stepper& stepper, const Signal& signature, double firstStep,
                                      unsigned hold, Instant deadline, const Progress& progress) {
    std::vector<std::pair<Duration, StepTrial>> trials;
    std::optional<StepResponse> step;
    for (unsigned length = hold;;) {
        StepTrial trial(length, NAN);
        const Duration lateness = stepper.step(length, [&](unsigned age, std::span<const float> change) {
            trial[age - 1] = bench.dot(change, signature);
        });
        trials.emplace_back(lateness, std::move(trial));
        const std::vector<StepTrial> timely = timelyTrials(trials, bench.rateHz());
        if (timely.size() < kMinSteps) continue;

        step = StepResponse::fit(timely);
        // A sensor that lags by more than a whole hold shows the step before, and passes for a quick one of the other
        // sign. But it has then shown nothing of the first, which should be half as large as the others.
        if (const Estimate end = StepResponse::endOf(timely);
            firstStep < end.mean / 8 - 5 * end.error * std::sqrt(timely.size()))
            refuseUnseen(bench);
        if ((step && step->delayError < kWantedError) || Clock::now() > deadline) return step;
        if (const Estimate end = StepResponse::endOf(timely); !step && length == hold && end.mean > 10 * end.error)
            return {};
        length = step ? std::max(static_cast<unsigned>(step->curve.size()), 12U) : hold;
        progress.report(step ? std::pow(kWantedError / step->delayError, 2) : 0, "Timing the delay");
    }
}

} // namespace

StepResponse measureDelay(PokingBench& bench, std::span<const float> pattern, const Progress& progress) {
    progress.report(0, "Finding the delay");
    Stepper stepper{bench, pattern};
    Signal firstStep(bench.sensor().shape().elements());
    stepper.step(kFirstHold, [&](unsigned /*age*/, std::span<const float> change) {
        firstStep.assign(change.begin(), change.end());
    });

    const std::optional<Signal> signature = findSignature(bench, stepper, kFirstHold, Clock::now() + kPatience / 2);
    if (!signature) refuseUnseen(bench);

    const Instant deadline = Clock::now() + kPatience;
    std::optional<StepResponse> step;
    for (unsigned hold = kFirstHold; !step && hold <= kMaxHold && Clock::now() < deadline; hold *= 2)
        step = timeSteps(bench, stepper, *signature, bench.dot(firstStep, *signature), hold, deadline, progress);
    if (!step || !(step->delayError < 0.25)) {
        throw Error{fmt::format("Stream {} follows \"{}\", but does not settle clearly enough to time that.",
                                bench.sensor().names(), bench.mirror().stream().name()),
                    "Raise the amplitude, calm the air, or give --delay."};
    }
    bench.mirror().rest();
    return *step;
}

} // namespace kiloloop
