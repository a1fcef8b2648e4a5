#include "tuning/replay.h"
#include "tuning/filter_design.h"
#include "tuning/offline_loop.h"
#include <cmath>
#include <numeric>

namespace kiloloop {

namespace {

/// The stretches one after another, each going on from where the last ended, and then drifting back to itself.
std::vector<float> joined(const OpenLoopValues& open) {
    std::vector<float> all;
    for (const std::vector<float>& stretch : open.stretches) {
        std::vector<float> shift(open.modes);
        for (std::size_t mode = 0; mode < open.modes && !all.empty(); ++mode)
            shift[mode] = all[all.size() - open.modes + mode] - stretch[mode];
        for (std::size_t i = 0; i < stretch.size(); ++i) {
            constexpr std::size_t kDriftFrames = 300;
            const std::size_t left = kDriftFrames - std::min(i / open.modes, kDriftFrames);
            all.push_back(stretch[i] + shift[i % open.modes] * static_cast<float>(left) / kDriftFrames);
        }
    }
    return all;
}

ReplayResult closeOn(std::span<const float> values, std::string name, const LawCalibration& law,
                     const Progress& progress) {
    const std::size_t frames = values.size() / law.modes();
    const std::size_t firstJudged = frames / 2;
    const FractionalDelay delay{law.delay.value_or(1)};
    OfflineLoop loop{law};
    ReplayResult result{std::move(name), 0, std::vector<double>(law.modes())};
    std::vector<float> error(law.modes());
    for (std::size_t frame = 0; frame < frames; ++frame) {
        if (frame % 256 == 0) progress.report(static_cast<double>(frame) / static_cast<double>(frames), "Replaying");
        for (std::size_t mode = 0; mode < error.size(); ++mode) {
            error[mode] = values[frame * error.size() + mode] + loop.shown(mode, delay);
            if (frame >= firstJudged)
                result.modes[mode] += std::pow(error[mode], 2) / static_cast<double>(frames - firstJudged);
        }
        loop.step(error);
    }
    result.rms = std::sqrt(std::reduce(result.modes.begin(), result.modes.end()) / static_cast<double>(law.modes()));
    for (double& square : result.modes) square = std::sqrt(square);
    return result;
}

std::vector<float> bestGains(std::span<const float> values, std::size_t modes, double delay, double leak) {
    const PlantModel plant{1, delay};
    const double highest = highestSafeGain({plant, plant, {1.05, delay}}, leak);
    std::vector<float> gains;
    for (std::size_t mode = 0; mode < modes; ++mode) {
        std::vector<float> series;
        for (std::size_t i = values.size() / modes / 2 * modes + mode; i < values.size(); i += modes)
            series.push_back(values[i]);
        gains.push_back(static_cast<float>(bestIntegrator(series, plant, leak, highest).numerator[0]));
    }
    return gains;
}

} // namespace

std::size_t OpenLoopValues::frames() const {
    return std::transform_reduce(stretches.begin(), stretches.end(), std::size_t{}, std::plus{},
                                 [&](const auto& stretch) { return stretch.size() / modes; });
}

std::vector<ReplayResult> replay(const OpenLoopValues& open, double delay, double gain, double leak,
                                 const Progress& progress) {
    const std::vector<float> values = joined(open);
    const auto lawOf = [&](std::vector<float> gains, Tuning tuning) {
        return LawCalibration{
            .gains = std::move(gains), .leaks = std::vector(open.modes, leak), .delay = delay, .tuning = tuning};
    };
    const std::vector<float> plain(open.modes, static_cast<float>(gain));
    return {closeOn(values, "open", lawOf(std::vector<float>(open.modes), Tuning::Off), progress.part(0, 0.05)),
            closeOn(values, "integrator", lawOf(plain, Tuning::Off), progress.part(0.05, 0.1)),
            closeOn(values, "best_gains", lawOf(bestGains(values, open.modes, delay, leak), Tuning::Off),
                    progress.part(0.1, 0.15)),
            closeOn(values, "gains", lawOf(plain, Tuning::Gains), progress.part(0.15, 0.5)),
            closeOn(values, "predict", lawOf(plain, Tuning::Predict), progress.part(0.5, 1))};
}

} // namespace kiloloop
