#include "service/loop_images.h"

#include "core/error.h"
#include "core/text.h"

namespace kiloloop {

Json imageAnswer(const LoopSettings& settings, const std::string& key, std::optional<std::size_t> index) {
    constexpr std::size_t kMaxValues = std::size_t{1} << 22;
    const std::vector<ImageKey> keys = settings.imageKeys();
    const auto found = std::ranges::find(keys, key, [&](const ImageKey& each) { return settings.keyName(each); });
    const Image* image = found != keys.end() ? settings.image(*found) : nullptr;
    if (image == nullptr)
        throw SetupError{fmt::format("The loop has no image for '{}'.", printable(leadingBytes(key, 100)))};
    if (index >= image->shape.axes().back()) {
        throw SetupError{fmt::format("'{}' is {}, so it has no image {}.", key, image->shape.text(), *index),
                         "They count from 0."};
    }
    const Shape shape = index ? image->shape.withoutSlowest() : image->shape;
    if (shape.elements() > kMaxValues) {
        throw SetupError{
            fmt::format("'{}' is {}, which is past the limit of {} values.", key, shape.text(), kMaxValues),
            "Give an 'index', or save the configuration."};
    }
    const std::span values = std::span{image->values}.subspan(index.value_or(0) * shape.elements(), shape.elements());
    return {{"shape", shape.axes()}, {"values", jsonArray(values, jsonNumber)}};
}

} // namespace kiloloop
