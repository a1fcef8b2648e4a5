#include "loop/building/claims.h"

namespace kiloloop {

std::vector<ClaimedStroke> claimsOf(const LoopSettings& settings, const Calibration* calibration) {
    if (!settings.hasStroke()) return {};
    const Wiring& wiring = settings.wiring;
    ClaimedStroke output{.loop = wiring.name,
                         .stream = wiring.output,
                         .stroke = calibration != nullptr ? calibration->output.limits.stroke
                                                          : Stroke{settings.stroke.value_or(Bounds{})},
                         .controlled = wiring.stages().controller};
    if (calibration == nullptr || !calibration->combiner) return {output};

    const CombinerCalibration& combiner = *calibration->combiner;
    std::vector<Bounds> cells;
    std::vector<Bounds> volts;
    for (std::size_t cell = 0; cell < combiner.real.size(); ++cell) {
        cells.push_back({combiner.low[cell], combiner.high[cell]});
        const auto [low, high] =
            std::minmax({combiner.volts.of(combiner.low[cell]), combiner.volts.of(combiner.high[cell])});
        const auto asPublished = [&](double value) {
            return static_cast<float>(isInteger(wiring.voltsType) ? std::nearbyint(value) : value);
        };
        volts.push_back({asPublished(low), asPublished(high)});
    }
    output.stroke = Stroke{cells};
    output.channels = wiring.inputs;
    if (wiring.volts.empty()) return {output};
    return {output, {wiring.name, wiring.volts, Stroke{volts}}};
}

} // namespace kiloloop
