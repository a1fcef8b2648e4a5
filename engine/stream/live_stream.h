#pragma once

#include "core/host_memory.h"
#include "image/image.h"
#include "stream/stream.h"

#include <algorithm>
#include <cmath>

namespace kiloloop {

/// A stream whose newest frame a loop reads with every frame of its own. `old`, which may be null, stays in use with
/// its last values if it has been removed, until a new one has been written.
inline std::shared_ptr<const Stream> reopenLive(const StreamFolder& folder, const std::string& name,
                                                std::shared_ptr<const Stream> old) {
    if (old && old->name() != name) old = nullptr;
    if (old && (!old->stale() || !folder.has(name))) return old;
    auto stream = std::make_shared<const Stream>(folder, name, Stream::Access::Look);
    stream->requireUsable();
    return old && stream->count() == 0 ? old : stream;
}

/// False if the frame is torn. Fit for the frame path.
bool readNewest(const Stream& stream, auto values) noexcept {
    const std::optional<FramePlace> place = stream.newest();
    if (place) decodePixels(stream.layout().type, stream.pixels(place->slice), values);
    return place && stream.intact(*place);
}

/// An image that may come from a stream, and then change with every frame. All but the constructor are for the frame
/// path.
class LiveImage {
public:
    struct Source {
        /// Null for zeros. Where it comes from a stream, this is the frame that was read with the other images.
        std::shared_ptr<const Image> image;
        /// Empty unless it is followed.
        std::string stream;
    };
    enum class News : std::uint8_t { None, Taken, Refused };

    /// `key` is for messages. `before`, which may be null, keeps a stream that has been removed in use.
    LiveImage(const StreamFolder& folder, std::string_view key, const Shape& shape, const Source& source,
              const LiveImage* before);

    bool followed() const noexcept { return m_stream != nullptr; }
    std::span<const float> values() const noexcept { return m_values; }
    bool hasNews() const noexcept {
        return m_stream && m_stream->count() != m_count && m_stream->newest() && !m_stream->disturbed();
    }
    void clear() noexcept { std::ranges::fill(m_values, 0); }

    /// Takes the stream's newest whole frame. If that is not finite or not `acceptable`, the last good one stays.
    News refresh(const auto& acceptable) noexcept {
        if (!readNewFrame()) return News::None;
        if (!std::ranges::all_of(m_candidate, [](float value) { return std::isfinite(value); }) ||
            !acceptable(std::span<const float>{m_candidate}))
            return News::Refused;
        m_values.swap(m_candidate);
        return News::Taken;
    }
    /// Carries on from one of the same stream, if it is, so that a swap never brings back an older frame.
    bool follow(const LiveImage& before) noexcept;

private:
    bool readNewFrame() noexcept;

    std::shared_ptr<const Stream> m_stream;
    std::optional<std::uint64_t> m_count;
    AlignedVector<float> m_values;
    AlignedVector<float> m_candidate;
};

} // namespace kiloloop
