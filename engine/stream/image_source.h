#pragma once

#include "image/image.h"
#include "stream/stream_folder.h"

#include <functional>
#include <memory>
#include <optional>

namespace kiloloop {

/// "stream:NAME".
std::string streamText(std::string_view name);
/// The NAME in that, however it is spaced or capitalised; nothing for other text.
std::optional<std::string> streamNamedIn(std::string_view text);

/// Where one of a loop's images comes from and, once it has been read, the image.
struct ImageSource {
    enum class Kind : std::uint8_t { None, File, Stream, Taken };

    /// "stream:NAME", "copy:PATH", a path relative to `base`, or "none".
    static ImageSource parse(std::string_view text, const Path& base);
    static ImageSource taken(Image image);

    bool operator==(const ImageSource&) const = default;
    explicit operator bool() const noexcept { return kind != Kind::None; }
    /// As a configuration would name it; "taken live" where none could.
    std::string text() const;
    /// For a sentence, such as `'dark' (stream:dk)`.
    std::string describe(std::string_view key) const;

    /// `validate` sees the shape before the pixels are read. Returns a note for the operator, or nothing.
    std::string load(const StreamFolder& folder, const std::function<void(const Shape&)>& validate = {});
    /// The same for a mask, which must leave something in. An index map becomes ones and zeros.
    std::string loadMask(const StreamFolder& folder);

    Kind kind = Kind::None;
    /// An absolute path, or a stream's name.
    std::string where;
    std::shared_ptr<const Image> image;
    /// The file is only a client's way to hand the image over, and is forgotten once it has been read.
    bool copied = false;

    /// A stream's inode and count when it was read.
    std::pair<std::uint64_t, std::uint64_t> frame;
    /// Whether the stream has moved on to a frame that the loop did not take.
    bool newerFrameRefused = false;
};

} // namespace kiloloop
