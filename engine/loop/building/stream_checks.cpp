#include "loop/building/stream_checks.h"

#include "core/error.h"
#include "core/text.h"
#include "mirror/mirror.h"
#include "realtime/telemetry.h"

namespace kiloloop {

InputFormats lookAtInputs(const StreamFolder& folder, const Wiring& wiring) {
    InputFormats formats;
    std::vector<std::string> names = wiring.inputs;
    if (wiring.stages().sumsChannels()) names.push_back(wiring.output);
    for (const std::string& name : names)
        formats.push_back(wiring.rankOf(formats.size()) == 0 && folder.has(name)
                              ? std::optional{InputFormat::of(Stream{folder, name, Stream::Access::Look}, wiring.bands)}
                              : std::nullopt);
    return formats;
}

void requireFittingOutput(const Stream& output, const Shape& shape) {
    output.requireUsable();
    const StreamLayout& layout = output.layout();
    if (!layout.frameShape().fits(shape)) {
        throw SetupError{fmt::format("Stream \"{}\" is {}, but the loop's output is {}.", output.name(),
                                     layout.frameShape().text(), shape.text()),
                         "kiloloop never replaces an output: remove that stream, or choose another."};
    }
    requireUnrounded(output, "the loop's output");
}

void requireFittingVolts(const Stream& volts, const Calibration& calibration) {
    volts.requireUsable();
    const Shape shape = volts.layout().frameShape();
    const PixelType type = calibration.settings.wiring.voltsType;
    if (shape.fits(calibration.output.shape) && volts.layout().type == type) return;
    throw SetupError{fmt::format("The 'volts' stream \"{}\" is {} of {}, but the mirror is {} and 'volts_type' is {}.",
                                 volts.name(), shape.text(), nameOf(volts.layout().type),
                                 calibration.output.shape.text(), nameOf(type)),
                     "Correct the key, or remove that stream."};
}

void checkExistingStreams(const StreamFolder& folder, const Calibration& calibration) {
    const Wiring& wiring = calibration.settings.wiring;
    if (folder.has(wiring.output)) {
        const Stream output{folder, wiring.output, Stream::Access::Look};
        // Without the input, a matrix of one image could be read another way.
        if (calibration.inputs.front() || output.layout().frameShape().elements() > 1)
            requireFittingOutput(output, calibration.output.shape);
    }
    if (!wiring.volts.empty() && folder.has(wiring.volts))
        requireFittingVolts({folder, wiring.volts, Stream::Access::Look}, calibration);
    for (const std::string& ring : calibration.settings.ringNames()) requireOwnStream(folder, ring, kTelemetryRole);
}

} // namespace kiloloop
