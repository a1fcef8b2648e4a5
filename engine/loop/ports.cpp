#include "loop/ports.h"

#include "core/error.h"
#include "core/text.h"
#include "mirror/mirror.h"

namespace kiloloop {

Ports::Ports(const StreamFolder& folder, const Wiring& wiring, Slicing slicing)
    : input(folder, wiring.input, wiring.wait, slicing), format(InputFormat::of(input.stream(), wiring)),
      sharesOutput(wiring.kind == LoopKind::Control) {
    format.slice.reset(); // That is settled.
    const Stream& stream = input.stream();
    stream.mapping()->touchAll();
    // A GPU goes on seeing the old pages of a file that is truncated and grown again; only a claim would show that.
    source = {format.type,
              {stream.mapping()->data(), stream.mapping()->size()},
              stream.layout().at.pixels,
              stream.layout().frameBytes,
              input.hasSemaphore() ? stream.mapping() : nullptr};
}

bool Ports::openOutput(const Calibration& calibration, const StreamStyle& style, WriterWatch& rivals) {
    const StreamFolder& folder = input.stream().folder();
    const std::string& name = calibration.settings.wiring.output;
    const bool created = createStream(folder, name, {.frame = calibration.outputShape}, style);
    output = std::make_unique<StreamWriter>(folder, name);
    if (output->stream().inode() == input.stream().inode()) {
        throw SetupError{fmt::format("Streams \"{}\" and \"{}\" are one, so the loop would feed itself.", name,
                                     input.stream().name())};
    }
    requireFittingOutput(output->stream(), calibration);
    output->reserve();
    if (!sharesOutput) output->drive(rivals, WriterWatch::Purpose::Publishing);
    return created;
}

void Ports::letGo() noexcept {
    input.giveBackSemaphore();
    output->unreserve();
}

void requireFittingOutput(const Stream& output, const Calibration& calibration) {
    output.requireUsable();
    const StreamLayout& layout = output.layout();
    if (!layout.frameShape().fits(calibration.outputShape)) {
        throw SetupError{fmt::format("Stream \"{}\" is {}, but the loop's output is {}.", output.name(),
                                     layout.frameShape().text(), calibration.outputShape.text()),
                         "kiloloop never replaces an output: remove that stream, or choose another."};
    }
    requireUnrounded(output, "the loop's output");
}

} // namespace kiloloop
