#include "calibration/measuring/response.h"

#include "core/random.h"
#include "core/text.h"
#include "parallel/reduce.h"

#include <bit>

namespace kiloloop {
namespace {

using parallel::Index;
using Frame = std::vector<float>;

constexpr unsigned kShortWatch = 12;
constexpr unsigned kLongWatch = 64;
constexpr unsigned kSteps = 8;
constexpr double kSettled = 0.9;

float randomSign(std::uint64_t counter) {
    return randomBits(counter) % 2 == 0 ? 1 : -1;
}

void addScaled(std::span<float> sums, float factor, std::span<const float> terms) {
    parallel::Executor cpu;
    parallel::forEach(cpu, parallel::upTo(sums.size()), [&](Index i) { sums[i] += factor * terms[i]; });
}

double sumOver(const Frame& frame, const std::function<double(Index)>& term) {
    return parallel::foldInOrder<double>(parallel::upTo(frame.size()), term, parallel::Sum{});
}

double dot(const Frame& a, const Frame& b) {
    return sumOver(a, [&](Index i) { return static_cast<double>(a[i]) * b[i]; });
}

/// Whether two measurements of one step agree more than noise would: closely, or a little in very many pixels.
bool agree(const Frame& a, const Frame& b) {
    const double chance = std::sqrt(sumOver(a, [&](Index i) { return std::pow(static_cast<double>(a[i]) * b[i], 2); }));
    return dot(a, b) > std::min(0.7 * std::sqrt(dot(a, a) * dot(b, b)), 5 * chance);
}

/// Whether the sensor has followed within the watch, and if so when. Steps a random pattern back and forth.
std::optional<unsigned> findDelay(PokingBench& bench, unsigned watch) {
    const std::size_t pixels = bench.shape().elements();
    requireHostMemory(4.0 * static_cast<double>(pixels) * watch, "Finding the delay");
    // The signs alternate, so the light that does not change cancels, and the sums go from -full to +full.
    std::vector<Frame> byAge(watch + 1, Frame(pixels));
    std::array<Frame, 2> halves{Frame(pixels), Frame(pixels)};
    bench.poke([](std::size_t actuator) { return -randomSign(actuator); });
    // Each step is held for twice the watch. A slower sensor would otherwise show the step before, and pass for a
    // quicker one of the opposite sign.
    for (unsigned step = 0; step < kSteps; ++step) {
        const float sign = step % 2 == 0 ? 1 : -1;
        addScaled(byAge[0], sign, bench.read(2 * watch));
        bench.poke([&](std::size_t actuator) { return sign * randomSign(actuator); });
        for (unsigned age = 1; age <= watch;) {
            // A frame stands in for any that were missed before it.
            const std::span<const float> frame = bench.read(age);
            for (; age <= std::min(bench.age(), watch); ++age) addScaled(byAge[age], sign, frame);
            if (age > watch) addScaled(halves[2 * step / kSteps], sign, frame);
        }
    }
    const Frame& full = byAge[watch];
    if (!agree(halves[0], halves[1]) || dot(byAge[0], full) > -dot(full, full) / 2) return {};
    unsigned delay = 1;
    while (dot(byAge[delay], full) < kSettled * dot(full, full)) ++delay;
    return 4 * delay <= 3 * watch ? std::optional{delay} : std::nullopt;
}

/// A sensor without noise repeats its frames rightly, so only this shows that one has frozen.
void requireStillFollowing(PokingBench& bench, unsigned delay) {
    std::array<Frame, 2> frames;
    for (const std::size_t side : {0, 1}) {
        bench.poke([&](std::size_t actuator) { return side == 0 ? randomSign(actuator) : -randomSign(actuator); });
        std::ranges::copy(bench.read(delay + 1), std::back_inserter(frames[side]));
    }
    if (frames[0] != frames[1]) return;
    throw Error{
        fmt::format("Stream \"{}\" stopped following the mirror during the measurement.", bench.stream().name()),
        "Check the camera and the light, and measure again."};
}

/// In place, over `order` frames, and divided by `order`: its own inverse but for that factor.
void undoHadamard(std::span<float> frames, std::size_t order) {
    const std::size_t pixels = frames.size() / order;
    parallel::Executor cpu;
    for (std::size_t distance = 1; distance < order; distance *= 2) {
        parallel::forEach2d(cpu, parallel::upTo(pixels), parallel::upTo(order), [&](Index pixel, Index pattern) {
            if ((pattern & distance) != 0) return;
            float& first = frames[pattern * pixels + pixel];
            float& second = frames[(pattern + distance) * pixels + pixel];
            std::tie(first, second) = std::pair{(first + second) / 2, (first - second) / 2};
        });
    }
}

} // namespace

Response measureResponse(const StreamFolder& folder, const MeasureRequest& request, const Progress& progress) {
    PokingBench bench{folder, request, progress};
    const std::size_t pixels = bench.shape().elements();
    const std::size_t patterns = request.zonal ? bench.actuators() : std::bit_ceil(bench.actuators());
    requireHostMemory(4.0 * static_cast<double>(patterns) * static_cast<double>(pixels), "The response");

    progress.report(0, "Finding the delay");
    std::optional<unsigned> delay = findDelay(bench, kShortWatch);
    if (!delay) delay = findDelay(bench, kLongWatch);
    if (!delay) {
        throw Error{fmt::format("Stream \"{}\" did not follow \"{}\" within {} frames.", request.sensor, request.mirror,
                                3 * kLongWatch / 4),
                    "Check the light and both streams, or raise the amplitude."};
    }

    Response response{Image{bench.shape().stacked(patterns)}, *delay};
    const auto weight = static_cast<float>(1 / (2 * request.amplitude * request.frames));
    for (std::size_t pattern = 0; pattern < patterns; ++pattern) {
        progress.report(static_cast<double>(pattern) / static_cast<double>(patterns), "Poking");
        // In a random order, so that a drift does not add up from pattern to pattern.
        for (const float sign : {randomSign(pattern), -randomSign(pattern)}) {
            bench.poke([&](std::size_t actuator) {
                if (request.zonal) return actuator == pattern ? sign : 0;
                return std::popcount(actuator & pattern) % 2 == 0 ? sign : -sign;
            });
            for (unsigned frame = 0; frame < request.frames; ++frame) {
                // One frame more: a poke can fall anywhere within an exposure.
                addScaled(std::span{response.stack.values}.subspan(pattern * pixels, pixels), sign * weight,
                          bench.read(*delay + 1));
            }
        }
    }
    requireStillFollowing(bench, *delay);
    if (!request.zonal) undoHadamard(response.stack.values, patterns);
    response.stack.shape = bench.shape().stacked(bench.actuators());
    response.stack.values.resize(response.stack.shape.elements());
    return response;
}

} // namespace kiloloop
