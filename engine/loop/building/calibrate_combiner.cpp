#include "loop/building/calibrate_combiner.h"
#include "core/error.h"
#include "core/text.h"
#include "loop/building/image_checks.h"

namespace kiloloop {

namespace {

void requireVoltsInRange(const Wiring& wiring, Bounds reach) {
    if (wiring.voltsLaw.curve == VoltsLaw::Curve::Sqrt && reach.low < 0) {
        throw SetupError{
            fmt::format("'volts_law' is \"sqrt\", but 'stroke' goes down to {:g}, which has no root.", reach.low),
            "Give 'stroke' as [0, high], with an 'offset' as the bias."};
    }
    const double atLow = wiring.voltsLaw.of(reach.low);
    const double atHigh = wiring.voltsLaw.of(reach.high);
    if (typeHolds(wiring.voltsType, atLow) && typeHolds(wiring.voltsType, atHigh)) return;
    throw SetupError{
        fmt::format("Over the 'stroke', 'volts' would go from {:g} to {:g}, which a 'volts_type' of {} cannot hold.",
                    atLow, atHigh, nameOf(wiring.voltsType)),
        "Correct 'volts_scale', 'volts_offset' or 'stroke'."};
}

/// A flat stream shows nothing of the geometry, but 'actuators' may.
std::size_t rowLength(const LoopSettings& settings, const Shape& shape) {
    const Image* actuators = settings.image(Role::Actuators);
    return (actuators != nullptr && shape.squeezed().rank() < 2 ? actuators->shape : shape).squeezed()[0];
}

} // namespace

Shape shapeOfChannels(const Wiring& wiring, const InputFormats& streams) {
    std::optional<Shape> shape = wiring.shape;
    std::string source = "'shape'";
    for (std::size_t i = 0; i < streams.size(); ++i) {
        const std::optional<InputFormat>& stream = streams[i];
        if (!stream) continue;
        const std::string name = i < wiring.inputs.size() ? fmt::format("\"{}\" in 'channels'", wiring.inputs[i])
                                                          : fmt::format("the 'output' \"{}\"", wiring.output);
        if (shape && !shape->fits(stream->shape)) {
            throw SetupError{fmt::format("The shapes differ: {} is {}, but {} is {}.", name, stream->shape.text(),
                                         source, shape->text()),
                             "Remove the stream that is wrong, or correct the key."};
        }
        if (shape && shape->squeezed().rank() >= stream->shape.squeezed().rank()) continue;
        shape = stream->shape;
        source = name;
    }
    if (!shape)
        throw MissingKey{"'shape' is missing, and none of the mirror's streams exists yet.",
                         "Give it as [width, height]."};
    return *shape;
}

CombinerCalibration calibrateCombiner(const LoopSettings& settings, const OutputCalibration& output) {
    const std::span<const float> actuators = checkedImage(settings, Role::Actuators, output.shape, "the mirror");
    CombinerCalibration combiner{
        .removePiston = settings.removePiston, .maxStep = output.limits.maxStep, .volts = settings.wiring.voltsLaw};
    for (std::size_t cell = 0; cell < output.shape.elements(); ++cell) {
        const bool real = actuators.empty() || actuators[cell] != 0;
        combiner.real.push_back(real ? 1 : 0);
        combiner.low.push_back(real ? output.limits.stroke.at(cell).low : 0);
        combiner.high.push_back(real ? output.limits.stroke.at(cell).high : 0);
    }
    if (!settings.wiring.volts.empty())
        requireVoltsInRange(settings.wiring, {std::ranges::min(combiner.low), std::ranges::max(combiner.high)});
    if (!settings.maxDifference) return combiner;

    combiner.neighbours
        .emplace(rowLength(settings, output.shape), combiner.real, static_cast<float>(*settings.maxDifference))
        .narrow(combiner.low, combiner.high);
    const auto torn = std::ranges::mismatch(combiner.low, combiner.high, std::less_equal{}).in1;
    if (torn == combiner.low.end()) return combiner;
    throw SetupError{
        fmt::format("No shape meets both 'stroke' and 'max_difference' at element {}.", torn - combiner.low.begin()),
        "Raise 'max_difference', or leave an actuator that is stuck out of 'actuators'."};
}

} // namespace kiloloop
