#include "mvm/trial.h"

#include "core/error.h"
#include "core/prefetch.h"
#include "core/text.h"
#include "device/inventory.h"

#include <algorithm>
#include <thread>

namespace kiloloop {
namespace {

constexpr Duration kGap = 200us;
constexpr Duration kMaxDuration = 50ms;
constexpr std::size_t kMinFrames = 5;
constexpr std::size_t kMaxFrames = 41;

Duration timeFrame(Reconstructor& reconstructor, unsigned bands) {
    Instant lastBand;
    for (unsigned band = 0; band < bands; ++band) {
        lastBand = Clock::now();
        reconstructor.submit({.slice = band, .index = band});
        reconstructor.awaitInput();
        if (reconstructor.complete()) continue;
        reconstructor.leave();
        throw Error{fmt::format("A device failed in its trial: {}.", reconstructor.fault())};
    }
    return std::max<Duration>(Clock::now() - lastBand, 1ns);
}

} // namespace

TrialTimes runTrial(const MvmSpec& spec, const MemberFactory& make, const std::shared_ptr<Backend>& backend,
                    double share) {
    const auto rows = static_cast<double>(spec.matrix->rows());
    const double taken = std::ceil(share * rows);
    const std::unique_ptr<Reconstructor> reconstructor =
        make(std::vector<MatrixReconstructor::Member>{{backend, taken}, {nullptr, rows - taken}});
    AlignedVector<std::uint8_t> otherWork(2 * cpuInfo().l2Bytes);
    std::vector<Duration> times;
    reconstructor->enter();
    for (const Instant end = Clock::now() + kMaxDuration;
         times.size() < kMinFrames || (times.size() < kMaxFrames && Clock::now() < end);) {
        std::this_thread::sleep_for(kGap);
        for (std::size_t i = 0; i < otherWork.size(); i += kCacheLineBytes)
            static_cast<volatile std::uint8_t&>(otherWork[i]) = 1;
        times.push_back(timeFrame(*reconstructor, spec.bands));
        reconstructor->maintain();
    }
    reconstructor->leave();
    std::ranges::sort(times);
    return {times[times.size() / 4], times[times.size() / 2], times[3 * times.size() / 4]};
}

} // namespace kiloloop
