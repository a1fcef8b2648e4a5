#pragma once

#include "core/files.h"
#include "image/image.h"

#include <optional>

namespace kiloloop {

/// What the headers say of one image in a file. HDUs count from 0.
struct FitsImageInfo {
    Path file;
    int hdu = 0;
    Shape shape;
    /// Says which image was taken where the file has several and none was asked for; otherwise empty.
    std::string note;
};

/// Reads headers only. With no `hdu`, finds the first image.
FitsImageInfo inspectFits(const Path& file, std::optional<int> hdu = {});

/// Physical values: scaled, decompressed, and NaN for BLANK. T is float or double.
template <typename T = float>
BasicImage<T> readFits(const FitsImageInfo& info);

inline Image readFits(const Path& file) {
    return readFits(inspectFits(file));
}

void writeFits(const Path& file, const Image& image, Overwrite overwrite);
void writeFits(const Path& file, const RawImage& image, Overwrite overwrite);

} // namespace kiloloop
