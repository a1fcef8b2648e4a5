#include "loop/building/preview.h"

#include "core/text.h"
#include "loop/building/stream_checks.h"

namespace kiloloop {

std::string previewLoop(const StreamFolder& folder, LoopSettings settings) {
    const Wiring wiring = settings.wiring;
    const InputFormats inputs = lookAtInputs(folder, wiring);
    const std::optional<InputFormat>& input = inputs.front();
    settings.loadImages(folder);
    const Calibration calibration{std::move(settings), inputs, nullptr};
    checkExistingStreams(folder, calibration);
    return fmt::format("{}. The output is {}, {}.",
                       calibration.combiner ? "The shapes fit"
                       : input              ? fmt::format("The shapes fit: the input is {}", input->shape.text())
                                            : fmt::format("It will wait for stream \"{}\"", wiring.inputs.front()),
                       calibration.output.shape.text(),
                       folder.has(wiring.output) ? "in the stream that is there" : "in a new stream");
}

} // namespace kiloloop
