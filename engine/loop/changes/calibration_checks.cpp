#include "loop/changes/calibration_checks.h"

#include "core/text.h"
#include "loop/building/header_checks.h"

#include <algorithm>

namespace kiloloop {

double maxGainOf(const LoopSettings& settings) {
    const std::optional<double> delay = settings.delayInForce();
    return settings.maxGain.value_or(delay ? stabilityLimit(*delay) : 1);
}

double largestGain(const Calibration& calibration) {
    return std::abs(std::ranges::max(calibration.controller->terms, {}, [](const ModeTerms& mode) {
                        return std::abs(mode.gain);
                    }).gain);
}

double delayOf(const Calibration& calibration) {
    return calibration.controller->law.delay.value_or(2);
}

// A 'max_gain' above the integrator's limit says that the optical gain is that much lower.
std::optional<std::size_t> unstableMode(const Calibration& calibration, const ControllerCalibration& signs,
                                        std::span<const double> factors) {
    const LawCalibration& law = calibration.controller->law;
    const double opticalGain = std::min(stabilityLimit(delayOf(calibration)) / maxGainOf(calibration.settings), 1.0);
    for (std::size_t mode = 0; mode < law.modes(); ++mode) {
        const double gain =
            opticalGain * (signs.hasNegativeGain(mode) ? -1 : 1) * (factors.empty() ? 1 : factors[mode]);
        if (!(*law.fixedFilters())[mode].isStableOn({gain, delayOf(calibration)})) return mode;
    }
    return {};
}

void requirePairedHeaders(const LoopSettings& settings) {
    const Image* matrix = settings.image(Role::Matrix);
    const Image* modes = settings.image(Role::Modes);
    if (modes == nullptr || matrix->header.basisId.empty() || modes->header.basisId.empty() ||
        matrix->header.basisId == modes->header.basisId)
        return;
    throw HalfOfBasis{fmt::format("Their headers show that {} was made for other modes than {}.",
                                  settings.describe(Role::Matrix), settings.describe(Role::Modes))};
}

void requireReachableOffset(const Calibration& calibration) {
    const Image* offset = calibration.output.offset.get();
    if (offset == nullptr || !railsMirror(offset->values, calibration.output.limits.stroke)) return;
    throw UnsafeChange{fmt::format("{} lies beyond the stroke.", calibration.settings.offset
                                                                     ? "'offset'"
                                                                     : calibration.settings.describe(Role::Offset))};
}

void requireReachableSetpoint(const ControllerCalibration& controller) {
    if (!withinReach(controller.setpoint.fixedPart(), *controller.basis, controller.setpoint.reach))
        throw UnsafeChange{"'setpoint' or 'setpoint_shape' asks for more than the stroke. It may be in other units."};
}

void requireClosable(const Calibration& calibration) {
    requirePairedHeaders(calibration.settings);
    if (const std::string mismatch = mismatchOfReferences(calibration.settings); !mismatch.empty())
        throw UnsafeChange{mismatch};
    requireReachableSetpoint(*calibration.controller);
    if (!calibration.settings.followsOffset()) requireReachableOffset(calibration);
}

void requireStartable(const Calibration& calibration) {
    if (calibration.combiner && !calibration.settings.followsOffset()) requireReachableOffset(calibration);
}

std::string doubtOfDark(const Calibration& calibration) {
    for (std::size_t i = 0; i < calibration.sensors.size(); ++i) {
        const SensorCalibration& sensor = *calibration.sensors[i];
        if (sensor.flux != Flux::Summed || sensor.darkSubtracted ||
            !isInteger(calibration.inputs[i].value_or(InputFormat{}).type))
            continue;
        return fmt::format(
            "The loop divides by the flux of \"{}\" with no 'dark', so the camera's bias counts as light.",
            calibration.settings.wiring.inputs[i]);
    }
    return {};
}

std::string doubtOnClosing(const Calibration& calibration) {
    if (calibration.controller->law.fixedFilters() != nullptr) {
        const std::optional<std::size_t> mode = unstableMode(calibration, *calibration.controller, {});
        return mode ? fmt::format(
                          "With a delay of {:g} frames, the filter makes mode {} unstable, so the loop may diverge.",
                          delayOf(calibration), *mode)
                    : doubtOfDark(calibration);
    }
    const double most = maxGainOf(calibration.settings);
    if (largestGain(calibration) <= kGainRounding * most) return doubtOfDark(calibration);
    return fmt::format("A gain of {:.3g} is past the 'max_gain' of {:.3g}, so the loop may diverge.",
                       largestGain(calibration), most);
}

} // namespace kiloloop
