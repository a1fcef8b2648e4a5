#include "stream/image_source.h"

#include "core/error.h"
#include "core/text.h"
#include "image/image_file.h"
#include "image/mask.h"
#include "stream/stream_images.h"

#include <algorithm>

namespace kiloloop {
namespace {

constexpr std::string_view kStreamPrefix = "stream:";
constexpr std::string_view kCopyPrefix = "copy:";

std::filesystem::file_time_type modifiedAt(const Path& file) {
    std::error_code missing;
    return std::filesystem::last_write_time(ImageName::parse(file).file, missing);
}

} // namespace

std::string streamText(std::string_view name) {
    return std::string{kStreamPrefix}.append(name);
}

std::optional<std::string> streamNamedIn(std::string_view text) {
    if (!lowercase(text).starts_with(kStreamPrefix)) return {};
    text.remove_prefix(kStreamPrefix.size());
    while (text.starts_with(' ')) text.remove_prefix(1);
    return std::string{text};
}

ImageSource ImageSource::parse(std::string_view text, const Path& base) {
    if (text.empty() || lowercase(text) == "none") return {};
    if (text.starts_with(kCopyPrefix))
        return {.kind = Kind::File, .where = resolvePath(text.substr(kCopyPrefix.size()), base), .copied = true};
    const std::optional<std::string> stream = streamNamedIn(text);
    if (!stream) return {.kind = Kind::File, .where = resolvePath(text, base)};
    requireStreamName(*stream);
    return {.kind = Kind::Stream, .where = *stream};
}

ImageSource ImageSource::taken(Image image) {
    return {.kind = Kind::Taken, .image = std::make_shared<const Image>(std::move(image))};
}

std::string ImageSource::text() const {
    if (kind == Kind::Taken) return "taken live";
    return kind == Kind::Stream ? streamText(where) : where;
}

std::string ImageSource::describe(std::string_view key) const {
    return fmt::format("'{}' ({})", key, text());
}

std::string ImageSource::load(const StreamFolder& folder, const std::function<void(const Shape&)>& validate) {
    if (kind == Kind::Stream) {
        const Stream stream{folder, where, Stream::Access::Look};
        if (validate) validate(stream.layout().frameShape());
        const StreamFrame newest = copyNewestFrame(stream);
        image = std::make_shared<const Image>(newest.image.decoded());
        frame = {stream.inode(), newest.number};
        newerFrameRefused = false;
    }
    if (kind != Kind::File) return {};
    const auto modified = modifiedAt(where);
    const ImageFileInfo info = inspectImage(ImageName::parse(where));
    if (validate) validate(info.shape);
    image = std::make_shared<const Image>(readImage(info));
    if (modifiedAt(where) != modified) {
        throw SetupError{fmt::format("{} was being written while it was read.", where), "Try again when it is whole."};
    }
    if (copied) *this = {.kind = Kind::Taken, .image = image};
    return info.note;
}

std::string ImageSource::loadMask(const StreamFolder& folder) {
    ImageSource read = *this;
    std::string note = read.load(folder);
    if (!read.image) return note;
    read.image = std::make_shared<const Image>(maskWeights(*read.image, text()));
    if (std::ranges::all_of(read.image->values, [](float weight) { return weight == 0; })) {
        if (kind == Kind::Stream && read.frame.second == 0)
            throw NotReady{fmt::format("Stream \"{}\" has not been written yet.", where)};
        throw SetupError{fmt::format("{} is all zeros, or all -1, which leaves nothing in use.", text())};
    }
    *this = std::move(read);
    return note;
}

} // namespace kiloloop
