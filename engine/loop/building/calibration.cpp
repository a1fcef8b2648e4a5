#include "loop/building/calibration.h"
#include "core/error.h"
#include "core/text.h"
#include "loop/building/calibrate_combiner.h"
#include "loop/building/calibrate_law.h"
#include "loop/building/calibrate_output.h"
#include "loop/building/calibrate_sensor.h"
#include "loop/building/header_checks.h"
#include "loop/building/image_checks.h"
#include "loop/building/matrix_fit.h"

#include <numeric>

namespace kiloloop {
namespace {

std::shared_ptr<const Matrix> makeMatrix(const LoopSettings& settings, Role role, Matrix::Source source) {
    source.name = settings.describe(role);
    if (std::max(source.rows, source.columns) > Matrix::kMaxSide) {
        throw SetupError{fmt::format("{} is {} by {}, past the limit of {} a side.", source.name, source.rows,
                                     source.columns, Matrix::kMaxSide)};
    }
    source.values = settings.image(role)->values;
    source.precision = settings.precision;
    return std::make_shared<const Matrix>(source);
}

SensorCalibration calibrateSensor(const LoopSettings& all, std::size_t index, const std::optional<InputFormat>& input,
                                  const Calibration* before) {
    const LoopSettings settings = all.ofSensor(index);

    const LoopSettings oldSettings = before != nullptr ? before->settings.ofSensor(index) : LoopSettings{};
    const std::optional<EarlierSensor> earlier =
        before != nullptr ? std::optional{EarlierSensor{oldSettings, *before->sensors[index]}} : std::nullopt;
    const EarlierSensor* old = earlier ? &*earlier : nullptr;
    if (settings.sensor().lenslets.given()) return calibrateShackHartmann(settings, input, old);
    const bool hasWholeMatrix = all.sensors.size() == 1 && !all.awaitsMatrix();
    return calibratePixelSensor(settings,
                                hasWholeMatrix ? fitPixels(settings, input) : shapeWithoutMatrix(settings, input),
                                inputName(settings, input || !hasWholeMatrix), old);
}

std::vector<float> columnWeightsOf(std::span<const std::shared_ptr<const SensorCalibration>> sensors) {
    std::vector<float> weights;
    for (const auto& sensor : sensors) {
        if (sensor->spots) {
            std::ranges::copy(sensor->spots->used, std::back_inserter(weights));
        } else if (sensor->mask) {
            std::ranges::copy(sensor->mask->values, std::back_inserter(weights));
        } else {
            weights.resize(weights.size() + sensor->shape.elements(), 1);
        }
    }
    return weights;
}

std::shared_ptr<const Matrix> calibrateMatrix(const LoopSettings& settings, std::size_t rows,
                                              const std::vector<float>& columnWeights, const Calibration* before) {
    const bool same = before != nullptr && before->columnWeights == columnWeights &&
                      before->settings.precision == settings.precision &&
                      before->settings.normalizeModes == settings.normalizeModes &&
                      sameImages(before->settings, settings, {Role::Matrix});
    if (same) return before->matrix;
    return makeMatrix(settings, Role::Matrix,
                      {.rows = rows,
                       .columns = columnWeights.size(),
                       .byColumns = settings.wiring.stages().expands(),
                       .columnWeights = columnWeights,
                       .normalizeRows = settings.normalizeModes});
}

std::vector<std::shared_ptr<const Matrix>> splitColumns(const Calibration& calibration, const Calibration* before) {
    const Matrix& whole = *calibration.matrix;
    if (calibration.sensors.size() == 1) return {calibration.matrix};
    const auto width = [](const auto& sensor) { return sensor->valueShape().elements(); };
    if (before != nullptr && before->matrix == calibration.matrix &&
        std::ranges::equal(before->sensors, calibration.sensors, {}, width, width))
        return before->parts;
    std::vector<std::shared_ptr<const Matrix>> parts;
    std::size_t first = 0;
    for (const auto& sensor : calibration.sensors) {
        const std::size_t columns = width(sensor);
        const AlignedVector<float> values = whole.copyColumns(first, columns);
        parts.push_back(
            std::make_shared<const Matrix>(Matrix::Source{.name = calibration.settings.describe(Role::Matrix),
                                                          .values = values,
                                                          .rows = whole.rows(),
                                                          .columns = columns,
                                                          .precision = whole.precision()}));
        first += columns;
    }
    return parts;
}

std::shared_ptr<const Basis> calibrateBasis(const LoopSettings& settings, const std::shared_ptr<const Matrix>& matrix,
                                            const Shape& mirror, const Calibration* before) {
    const std::shared_ptr<const Basis> old =
        before != nullptr && !before->settings.awaitsMatrix() ? before->controller->basis : nullptr;
    std::shared_ptr<const ModeShapes> modes;
    if (settings.image(Role::Modes) != nullptr) {
        const bool same = old && sameImages(before->settings, settings, {Role::Modes}) &&
                          old->modeCount() == matrix->rows() && before->settings.precision == settings.precision;
        modes = same ? old->modes()
                     : std::make_shared<const ModeShapes>(
                           makeMatrix(settings, Role::Modes,
                                      {.rows = mirror.elements(), .columns = matrix->rows(), .byColumns = true}));
    }
    return old && old->matrix() == matrix && old->modes() == modes ? old : std::make_shared<const Basis>(matrix, modes);
}

SetpointCalibration calibrateSetpoint(const LoopSettings& settings, const Basis& basis, const OutputCalibration& output,
                                      const Calibration* before) {
    const auto sourceOf = [&](Role role) {
        return LiveImage::Source{settings[role].image, settings.isFollowed(role) ? settings[role].where : ""};
    };
    checkedImage(settings, Role::Setpoint, {basis.modeCount()}, "the vector of coefficients");
    const std::span<const float> shape = checkedImage(settings, Role::SetpointShape, output.shape, "the output");
    SetpointCalibration setpoint{sourceOf(Role::Setpoint), sourceOf(Role::SetpointShape), output.shape,
                                 std::vector<float>(basis.modeCount()), output.limits.stroke.range() / 2};
    if (shape.empty()) return setpoint;
    const ControllerCalibration* old = before != nullptr ? before->controller.get() : nullptr;
    if (old != nullptr && old->setpoint.shape.image == setpoint.shape.image && old->basis->modes() == basis.modes())
        setpoint.shapeOnModes = old->setpoint.shapeOnModes;
    else
        basis.project(shape, setpoint.shapeOnModes);
    return setpoint;
}

ControllerCalibration calibrateController(const LoopSettings& settings, std::shared_ptr<const Basis> basis,
                                          const OutputCalibration& output, const Calibration* before) {
    const std::size_t count = basis->modeCount();
    if (settings.activeModes > count) {
        throw SetupError{fmt::format("'active_modes' is {}, but 'matrix' gives {} coefficients.",
                                     settings.activeModes.value_or(0), count),
                         "Lower it, or set it to \"all\"."};
    }
    constexpr std::string_view kWhat = "the vector of coefficients";
    const std::span<const float> gains = checkedImage(settings, Role::ModalGains, {count}, kWhat);
    const std::span<const float> limits = checkedImage(settings, Role::Limit, {count}, kWhat);
    if (const auto negative = std::ranges::find_if(limits, [](float limit) { return limit < 0; });
        negative != limits.end()) {
        throw SetupError{
            fmt::format("{} is {} for mode {}.", settings.describe(Role::Limit), *negative, negative - limits.begin()),
            "Each value is plus or minus that much, so none may be negative."};
    }
    ControllerCalibration controller{.basis = std::move(basis), .every = settings.every};
    controller.setpoint = calibrateSetpoint(settings, *controller.basis, output, before);
    for (std::size_t mode = 0; mode < count; ++mode) {
        const double signedGain = gains.empty() ? settings.gain : settings.gain * gains[mode];
        controller.negativeGains.push_back(
            signedGain != 0 ? signedGain < 0 : before != nullptr && before->controller->hasNegativeGain(mode));
        controller.terms.push_back(
            {.gain = static_cast<float>(mode < settings.activeModes.value_or(count) ? signedGain : 0),
             .limit = limits.empty() ? settings.limit.value_or(Bounds{}) : Bounds{-limits[mode], limits[mode]}});
    }
    std::vector<float> integratorGains;
    for (const ModeTerms& mode : controller.terms) integratorGains.push_back(mode.gain);
    const LawCalibration& law = controller.law = calibrateLaw(settings, std::move(integratorGains), gains);
    controller.leak = std::reduce(law.leaks.begin(), law.leaks.end()) / static_cast<double>(count);
    for (std::size_t mode = 0; mode < count && law.fixedFilters() != nullptr; ++mode)
        controller.terms[mode].gain = law.filters->gains()[mode];
    return controller;
}

/// One mode that nothing excites and that moves nothing, so that a loop can read its sensors before it has a matrix.
LoopSettings withIdleBasis(LoopSettings settings, std::size_t columns) {
    for (const Role role : kPerModeRoles) settings[role] = {};
    settings[Role::SetpointShape] = {};
    settings.tuning = Tuning::Off;
    settings.activeModes.reset();
    settings.normalizeModes = false;
    settings[Role::Matrix] = ImageSource::taken(Image{{columns, 1}});
    settings[Role::Modes] = ImageSource::taken(Image{settings.mirrorShape.stacked(1)});
    return settings;
}

} // namespace

Calibration::Calibration(LoopSettings chosen, InputFormats seen, const Calibration* before)
    : settings(std::move(chosen)), inputs(std::move(seen)) {
    requireMatchingHeaders(settings);
    for (std::size_t i = 0; i < settings.sensors.size(); ++i) {
        if (std::optional<InputFormat>& input = inputs[i]) input = settleSlicing(*input, settings.ofSensor(i));
        sensors.push_back(std::make_shared<const SensorCalibration>(calibrateSensor(settings, i, inputs[i], before)));
    }
    const Stages stages = settings.wiring.stages();
    if (stages.sumsChannels()) {
        output = calibrateOutput(settings, shapeOfChannels(settings.wiring, inputs));
        combiner = std::make_shared<const CombinerCalibration>(calibrateCombiner(settings, output));
        return;
    }
    if (!stages.multiplies()) {
        output = calibrateOutput(settings, sensors.front()->valueShape());
        return;
    }

    columnWeights = columnWeightsOf(sensors);
    if (settings.awaitsMatrix()) {
        calibrateIdleBasis(before);
        return;
    }
    const Shape result = fitMatrix(settings, sensors);
    matrix = calibrateMatrix(settings, result.elements(), columnWeights, before);
    parts = splitColumns(*this, before);
    const Shape shape = settings.image(Role::Modes) != nullptr ? fitModes(settings, matrix->rows()) : result;
    output = calibrateOutput(settings, shape);
    if (stages.controller) {
        controller = std::make_shared<const ControllerCalibration>(
            calibrateController(settings, calibrateBasis(settings, matrix, shape, before), output, before));
    }
}

void Calibration::calibrateIdleBasis(const Calibration* before) {
    const LoopSettings idle = withIdleBasis(settings, columnWeights.size());
    output = calibrateOutput(settings, settings.mirrorShape);
    // A change of tuning keeps the devices' programs, and so must keep the basis too.
    const bool same = before != nullptr && before->settings.awaitsMatrix() && before->columnWeights == columnWeights &&
                      before->output.shape == output.shape && before->settings.precision == settings.precision;
    matrix = same ? before->matrix : calibrateMatrix(idle, 1, columnWeights, nullptr);
    parts = splitColumns(*this, before);
    controller = std::make_shared<const ControllerCalibration>(calibrateController(
        idle, same ? before->controller->basis : calibrateBasis(idle, matrix, output.shape, nullptr), output, nullptr));
}

std::shared_ptr<const Matrix> Calibration::modes() const {
    return controller && controller->basis->modes() ? controller->basis->modes()->matrix() : nullptr;
}

} // namespace kiloloop
