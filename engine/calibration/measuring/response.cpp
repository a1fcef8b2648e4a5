#include "calibration/measuring/response.h"
#include "calibration/measuring/delay.h"
#include "calibration/measuring/poke_patterns.h"
#include "calibration/measuring/probe.h"
#include "core/text.h"

namespace kiloloop {

namespace {

constexpr unsigned kDefaultFrames = 2;
constexpr double kWantedSignalToNoise = 20;
/// Repeats are added only while the poking takes no longer than this.
constexpr double kMaxSeconds = 30;
/// For a sensor with no noise at all.
constexpr double kMaxSignalToNoise = 1e6;

void findDelay(PokingBench& bench, const PokePatterns& patterns, const ResponseOptions& options, Response& response,
               const Progress& progress) {
    Provenance& header = response.stack.header;
    unsigned wait = 0;
    if (options.delay || options.settling) {
        wait = std::max(static_cast<unsigned>(std::ceil(options.delay.value_or(1))), options.settling.value_or(1));
        header.delay = options.delay;
        header.settling = options.settling;
    } else {
        const StepResponse& step = response.step.emplace(measureDelay(bench, patterns.forDelay(), progress));
        wait = step.fullSettling;
        header.delay = std::round(100 * step.delay) / 100;
        header.settling = step.settling;
    }
    // One frame more: a poke can fall anywhere within an exposure.
    response.exposure = {wait + 1, options.frames.value_or(kDefaultFrames)};
}

Image pokeAll(PokingBench& bench, const PokePatterns& patterns, const Response& response, const Progress& progress) {
    const Shape& sensor = bench.sensor().shape();
    Image stack{sensor.stacked(patterns.count())};
    const std::size_t pokes = response.repeats * patterns.count();
    for (std::size_t poke = 0; poke < pokes; ++poke) {
        progress.report(static_cast<double>(poke) / static_cast<double>(pokes), "Poking");
        const std::size_t index = poke % patterns.count();
        addScaled(std::span{stack.values}.subspan(index * sensor.elements(), sensor.elements()), 1.0 / response.repeats,
                  bench.pushAndPull(patterns[index], response.exposure));
    }
    return stack;
}

/// The centroid of an unlit lenslet is noise, which would outweigh the real response in its inverse.
std::size_t clearNoisyValues(Image& stack, std::span<const float> variance, double noiseFactor) {
    std::vector<double> power(variance.size());
    for (std::size_t i = 0; i < stack.values.size(); ++i) power[i % power.size()] += std::pow(stack.values[i], 2);
    const auto responds = [&](std::size_t i) { return power[i] > 6 * noiseFactor * variance[i]; };
    std::vector<float> usual;
    for (std::size_t i = 0; i < power.size(); ++i) {
        if (responds(i)) usual.push_back(variance[i]);
    }
    if (usual.empty()) return 0;
    std::ranges::sort(usual);
    std::size_t cleared = 0;
    for (std::size_t i = 0; i < power.size(); ++i) {
        if (responds(i) || variance[i] <= 50 * usual[usual.size() / 2]) continue;
        for (std::size_t at = i; at < stack.values.size(); at += power.size()) stack.values[at] = 0;
        ++cleared;
    }
    return cleared;
}

void judge(Response& response) {
    constexpr const char* kLessNoise =
        "Raise the amplitude, the light or --frames, or let the air and the sensor's drift settle.";
    if (response.signalToNoise < 1)
        throw Error{fmt::format("The response would be mostly noise or drift, with a signal to noise of {:.2g}.",
                                response.signalToNoise),
                    kLessNoise};
    if (response.signalToNoise < 4)
        response.warnings.push_back(
            fmt::format("The signal to noise is only {:.2g}. {}", response.signalToNoise, kLessNoise));
    if (response.linearity.value_or(1) < 0.85)
        response.warnings.emplace_back(
            "The sensor is not quite linear at this amplitude. A smaller one would be better.");
}

} // namespace

Response measureResponse(PokingBench& bench, ResponseOptions options, const Progress& progress) {
    if (!options.modes.image) options.modes.load(bench.mirror().stream().folder());
    const PokePatterns patterns{bench.mirror(), options.zonal, options.modes};
    const Shape& sensor = bench.sensor().shape();
    const auto count = static_cast<double>(patterns.count());
    requireHostMemory(8.0 * count * static_cast<double>(sensor.elements()), "The response");

    Response response{.rateHz = bench.rateHz(), .warnings = bench.mirror().warnings()};
    response.stack.header = Provenance::of("response");
    findDelay(bench, patterns, options, response, progress.part(0, 0.15));
    Probe probe{bench, patterns.forProbe(), response.exposure, progress.part(0.15, 0.2)};
    if (!response.step) probe.requireSettled();
    response.linearity = probe.linearity();
    const double noiseToSignal = probe.noisePower() / probe.signalPower() * patterns.probeAdvantage();
    if (!options.frames) {
        const double seconds = 2 * count * (response.exposure.firstFrame + kDefaultFrames - 1) / bench.rateHz();
        const double wanted = std::ceil(noiseToSignal * kWantedSignalToNoise * kWantedSignalToNoise);
        response.repeats = static_cast<unsigned>(std::max(std::min(wanted, kMaxSeconds / seconds), 1.0));
    }
    response.signalToNoise = std::min(std::sqrt(response.repeats / noiseToSignal), kMaxSignalToNoise);
    judge(response);

    Image stack = pokeAll(bench, patterns, response, progress.part(0.2, 0.98));
    response.repeatability = probe.measureRepeatability();
    bench.mirror().rest();

    Provenance header = response.stack.header;
    header.sensors = bench.sensor().provenance();
    header.amplitude = bench.mirror().amplitude();
    header.mirror = bench.mirror().shape();
    if (options.modes.image) header.basisId = basisIdOf(options.modes.image->values);
    response.stack = patterns.decode(std::move(stack), sensor);
    response.stack.header = header;
    const double images = options.modes.image ? count : static_cast<double>(bench.mirror().actuators().size());
    const double frames = 2.0 * response.exposure.frames * response.repeats;
    response.noisyValues =
        clearNoisyValues(response.stack, bench.noiseVariance(),
                         images * patterns.noiseFactor() / (frames * std::pow(bench.mirror().amplitude(), 2)));
    return response;
}

} // namespace kiloloop
