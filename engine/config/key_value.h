#pragma once

#include "config/json.h"
#include "math/controller.h"
#include "stream/image_source.h"

#include <span>

namespace kiloloop {

/// The value given for a key, in a file or a command. Each way of reading it throws, naming the key, if it is not that.
class KeyValue {
public:
    /// Paths are relative to `base`.
    KeyValue(std::string key, Json value, Path base)
        : m_key(std::move(key)), m_value(std::move(value)), m_base(std::move(base)) {}

    const Json& json() const { return m_value; }
    /// Whether it is null or that word, in any case.
    bool is(std::string_view word) const;

    /// For a key that takes numbers or an image. Null counts as the image that is none.
    bool namesImage() const { return m_value.is_string() || m_value.is_null(); }

    double number(double least, double most) const;
    unsigned whole(unsigned least, unsigned most) const;
    bool boolean() const;
    /// Without spaces around it.
    std::string text() const;
    std::string streamName() const;
    /// The place of the word among those.
    std::size_t choice(std::span<const std::string_view> words) const;
    /// A number, for plus or minus that, or [low, high].
    Bounds bounds() const;
    ImageSource image() const;
    /// A single value counts as a list of one.
    std::vector<KeyValue> list(std::size_t longest) const;

    [[noreturn]] void refuse(std::string_view wanted) const;

private:
    std::string m_key;
    Json m_value;
    Path m_base;
};

/// Throws for a key that is not among those, and suggests the nearest.
void requireKnownKey(std::string_view key, std::span<const std::string_view> known);

} // namespace kiloloop
