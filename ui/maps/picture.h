#pragma once

#include "image/image.h"
#include "stream/stream.h"

#include <QImage>

namespace kiloloop::ui {

enum class Palette : std::uint8_t { Viridis, Inferno, Grey, Diverging };
enum class Scale : std::uint8_t { Linear, SquareRoot, Log };
enum class RangeMode : std::uint8_t { Automatic, Percentile, Locked };

inline constexpr QRgb kNanColour = 0xFFFF00FF;

/// What a view asks to see. Pixel (0, 0) is at the lower left, as astronomers have it.
struct ViewRequest {
    std::string folder;
    std::string stream;
    /// The slice to show; below 0, the newest of a ring.
    int slice = -1;
    bool frozen = false;
    Palette palette = Palette::Viridis;
    Scale scale = Scale::Linear;
    RangeMode range = RangeMode::Automatic;
    double lockedLow = 0;
    double lockedHigh = 1;
    /// Empty for all of it, and for no region.
    QRect zoom;
    QRect region;

    bool operator==(const ViewRequest&) const = default;
};

/// Of the finite values.
struct Statistics {
    float lowest = HUGE_VALF;
    float highest = -HUGE_VALF;
    double sum = 0;
    double squares = 0;
    std::size_t count = 0;

    static Statistics of(float value);
    Statistics operator+(const Statistics& other) const;
    double mean() const { return sum / static_cast<double>(count); }
    double deviation() const {
        return std::sqrt(std::max(0.0, squares / static_cast<double>(count) - mean() * mean()));
    }
};

struct Picture {
    bool isVector() const { return frame->shape[1] == 1; }
    QRect whole() const { return {0, 0, static_cast<int>(frame->shape[0]), static_cast<int>(frame->shape[1])}; }
    float at(QPoint pixel) const { return frame->values[pixel.y() * frame->shape[0] + pixel.x()]; }

    /// Two axes. Null where `problem` says why.
    std::shared_ptr<const Image> frame;
    /// The same, with every digit, for saving.
    std::shared_ptr<const RawImage> pixels;
    QString problem;
    int slices = 1;
    bool ring = false;
    double secondsOld = 0;
    /// The pixels that `colours` shows; large frames are binned.
    QRect shown;
    QImage colours;
    /// From the bottom of the range to its top.
    QImage colourBar;
    double low = 0;
    double high = 1;
    std::size_t notFinite = 0;
    /// The region's, and its mean along each axis.
    Statistics region;
    QList<double> cutX;
    QList<double> cutY;
};

/// Polls a stream, without a semaphore, and turns its frames into pictures. For one worker thread.
class PictureSource {
public:
    /// Nothing if the last picture is still right.
    std::optional<Picture> look(const ViewRequest& request);

private:
    bool refresh(const ViewRequest& request);
    void readSlice(const Stream& stream, int slice);

    ViewRequest m_request;
    std::optional<Stream> m_stream;
    std::uint64_t m_count = 0;
    Instant m_changedAt;
    Picture m_picture;
};

} // namespace kiloloop::ui
