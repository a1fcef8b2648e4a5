#pragma once

#include "image/image_file.h"

namespace kiloloop {

/// Reads headers only. `hdu` is as in `ImageName`.
ImageFileInfo inspectFits(const Path& file, const std::string& hdu);

/// Physical values: scaled, decompressed, and NaN for BLANK. T is float or double.
template <typename T>
BasicImage<T> readFits(const ImageFileInfo& info);

/// Throws unless `writeFits` may write there. For use before long work.
void requireFitsWritable(const Path& file, Overwrite overwrite);

void writeFits(const Path& file, const Image& image, Overwrite overwrite);
void writeFits(const Path& file, const RawImage& image, Overwrite overwrite);

} // namespace kiloloop
