#include "calibration/measuring/probe.h"
#include "core/random.h"
#include "core/text.h"

namespace kiloloop {

namespace {

constexpr std::size_t kMinRounds = 4;
constexpr std::size_t kMaxRounds = 32;
constexpr double kMinLinearity = 0.7;
constexpr double kMaxDrift = 0.15;

/// Mean products between different rounds. Noise adds nothing to these, as it would to a round's product with itself.
struct CrossProducts {
    CrossProducts(const PokingBench& bench, std::span<const Signal> a, std::span<const Signal> b) {
        Signal sumOfA(a[0].size());
        Signal sumOfB(a[0].size());
        std::vector<double> own;
        for (std::size_t i = 0; i < a.size(); ++i) {
            addScaled(sumOfA, 1, a[i]);
            addScaled(sumOfB, 1, b[i]);
            ownMean += own.emplace_back(bench.dot(a[i], b[i])) / static_cast<double>(a.size());
        }
        const auto n = static_cast<double>(a.size());
        const double total = bench.dot(sumOfA, sumOfB) - n * ownMean;
        mean = total / (n * (n - 1));
        for (std::size_t i = 0; i < a.size(); ++i)
            without.push_back((total - bench.dot(a[i], sumOfB) - bench.dot(sumOfA, b[i]) + 2 * own[i]) /
                              ((n - 1) * (n - 2)));
    }

    /// With the jackknife's error.
    Estimate estimate() const { return {mean, Estimate::of(without).error * static_cast<double>(without.size() - 1)}; }

    Estimate over(const CrossProducts& other) const {
        CrossProducts ratio = *this;
        ratio.mean /= other.mean;
        std::ranges::transform(without, other.without, ratio.without.begin(), std::divides{});
        return ratio.estimate();
    }

    double mean = 0;
    double ownMean = 0;
    /// The mean with each round left out in turn.
    std::vector<double> without;
};

} // namespace

Probe::Probe(PokingBench& bench, Signal pattern, PokingBench::Exposure exposure, const Progress& progress)
    : m_bench(bench), m_pattern(std::move(pattern)), m_exposure(exposure) {
    std::vector<Signal> small;
    Estimate linearity{0, HUGE_VAL};
    while (m_first.size() < kMaxRounds && !(linearity.error < 0.03)) {
        progress.report(static_cast<double>(m_first.size()) / kMaxRounds, "Checking the linearity");
        m_first.push_back(bench.pushAndPull(m_pattern, exposure));
        // The size varies, so that a camera's rounding does not repeat.
        small.push_back(bench.pushAndPull(m_pattern, exposure, 0.25 + 0.05 * randomUniform(small.size())));
        bench.weighByNoise(); // An unlit lenslet may have been quiet until now.
        if (m_first.size() < kMinRounds) continue;
        const CrossProducts ofSmall{bench, small, small};
        if (ofSmall.mean > 4 * ofSmall.estimate().error) linearity = CrossProducts{bench, m_first, small}.over(ofSmall);
    }

    const CrossProducts whole{bench, m_first, m_first};
    m_signalPower = whole.mean;
    m_noisePower = std::max(whole.ownMean - whole.mean, 0.0);
    if (!(m_signalPower > 2 * whole.estimate().error)) {
        throw Error{fmt::format("Stream {} did not follow \"{}\" above its noise, after {} frames.",
                                bench.sensor().names(), bench.mirror().stream().name(), exposure.firstFrame - 1),
                    "Check the light, both streams and the delay, or raise the amplitude."};
    }
    if (linearity.error < 0.25) m_linearity = linearity.mean;
    if (!(linearity.mean + 2 * linearity.error < kMinLinearity)) return;
    throw Error{
        fmt::format("The sensor saturates: its response to pokes of {:g} is only {:.0f}% of what smaller ones give.",
                    bench.mirror().amplitude(), 100 * linearity.mean),
        fmt::format(
            "Lower the amplitude, to {:.2g} or less. A mirror's 'max_difference' that clips the pokes looks the same.",
            bench.mirror().amplitude() / 3)};
}

void Probe::requireSettled() {
    std::vector<Signal> late;
    while (late.size() < m_first.size())
        late.push_back(m_bench.pushAndPull(m_pattern, {2 * m_exposure.firstFrame + 10, m_exposure.frames}));
    const Estimate share = CrossProducts{m_bench, m_first, late}.over({m_bench, late, late});
    if (!(share.mean + 3 * share.error < 0.9)) return;
    throw Error{fmt::format("After {} frames, the sensor shows only {:.0f}% of what it does later.",
                            m_exposure.firstFrame - 1, 100 * share.mean),
                "Leave --delay out, so that it is measured, or give a slow mirror's --settling too."};
}

double Probe::measureRepeatability() {
    std::vector<Signal> changes;
    bool frozen = true;
    for (const Signal& first : m_first) {
        Signal& change = changes.emplace_back(m_bench.pushAndPull(m_pattern, m_exposure));
        frozen = frozen && m_bench.dot(change, change) < 1e-8 * m_signalPower;
        addScaled(change, -1, first);
    }
    // A sensor without noise repeats its frames rightly, so only this shows that one has frozen.
    if (frozen) {
        throw Error{
            fmt::format("Stream {} stopped following the mirror during the measurement.", m_bench.sensor().names()),
            "Check the camera and the light, and measure again."};
    }
    const Estimate square = CrossProducts{m_bench, changes, changes}.over({m_bench, m_first, m_first});
    const double drift = std::sqrt(std::max(square.mean - square.error, 0.0));
    if (!(square.mean - 3 * square.error > kMaxDrift * kMaxDrift)) return 1 - std::min(drift, 1.0);
    throw Error{fmt::format("The sensor drifted: its response changed by {:.0f}% during the measurement.", 100 * drift),
                "Let the source and the alignment settle. If the light changes, measure with normalisation; if the "
                "bias does, take a new dark."};
}

} // namespace kiloloop
