#include "sensor/sensor_input.h"
#include "core/error.h"
#include "core/text.h"

namespace kiloloop {

InputFormat InputFormat::of(const Stream& stream, unsigned bands) {
    stream.requireUsable();
    const StreamLayout& layout = stream.layout();
    const bool mayBeRing = !layout.ring && layout.shape.rank() == 3 && layout.shape[2] > 1;
    if (bands == 1)
        return {layout.frameShape(), layout.type, Slicing::AsFlagged,
                mayBeRing ? std::optional{layout.shape.withoutSlowest()} : std::nullopt};
    if (const std::size_t depth = mayBeRing ? layout.shape[2] : layout.depth; depth != bands) {
        throw SetupError{fmt::format("'bands' is {}, but stream \"{}\" ({}) is {}.", bands, stream.name(),
                                     layout.shape.text(),
                                     layout.ring || mayBeRing ? fmt::format("a ring of {}", depth) : "not a ring"),
                         "The input must be a ring with a slice for each band."};
    }
    return {{layout.shape.elements()},
            layout.type,
            Slicing::Ring,
            {},
            Shape{layout.shape[0], layout.shape.elements() / layout.shape[0]}};
}

SensorInput::SensorInput(const StreamFolder& folder, const std::string& name, unsigned bands, Slicing slicing)
    : reader(folder, name, slicing), format(InputFormat::of(reader.stream(), bands)) {
    format.slice.reset(); // `slicing` has settled that.
    const auto& mapping = stream().mapping();
    mapping->touchAll();
    // A GPU goes on seeing the old pages of a file that is truncated and grown again. Only the loss of our claim on a
    // semaphore would show that, so without one the GPU is kept from reading the stream.
    source = {format.type,
              {mapping->data(), mapping->size()},
              stream().layout().at.pixels,
              stream().layout().frameBytes,
              reader.hasSemaphore() ? mapping : nullptr};
}

} // namespace kiloloop
