#pragma once

#include "image/image.h"
#include "math/controller.h"
#include "sensor/lenslets.h"

#include <QImage>

namespace kiloloop::ui {

enum class Palette : std::uint8_t { Viridis, Inferno, Grey, Diverging };
enum class Scale : std::uint8_t { Linear, SquareRoot, Log };
enum class RangeMode : std::uint8_t { Automatic, Percentile, Stroke, Locked };

inline constexpr QRgb kNanColour = 0xFFFF00FF;

/// A Shack-Hartmann sensor on the picture, and where its slopes begin in a stream.
struct SpotSource {
    Lenslets lenslets;
    std::string stream;
    std::size_t first = 0;

    bool operator==(const SpotSource&) const = default;
};

/// A mirror's `stroke`, which is bounds or an image.
struct StrokeSetting {
    std::optional<Bounds> bounds;
    std::shared_ptr<const Image> image;

    bool operator==(const StrokeSetting&) const = default;
};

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
    /// Shown in place of a stream.
    std::shared_ptr<const Image> still;
    /// Subtracted, if it fits.
    std::shared_ptr<const Image> dark;
    /// The number of pictures in the running mean.
    int averaged = 1;
    std::optional<SpotSource> spots;
    StrokeSetting stroke;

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
    /// As it was published, with every digit, for saving.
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
    /// The region's, with its mean for each x and for each y.
    Statistics region;
    QList<double> meanAtX;
    QList<double> meanAtY;
    bool darkSubtracted = false;
    int averaged = 1;
    /// Where a camera is saturated, or a mirror is at its stroke.
    QList<QPoint> atLimit;
    /// The widest, where it is a mirror's.
    std::optional<Bounds> stroke;
    /// For each lenslet, row by row, in pixels.
    QList<QPointF> slopes;
};

/// Works out the range, the colours and the region's figures, from the frame.
void render(Picture& picture, const ViewRequest& request);
/// One colour for each equal step of the range, with the scale in it.
QImage colourBar(const ViewRequest& request);

} // namespace kiloloop::ui
