#pragma once

#include "image/fits_file.h"
#include "image/image_file.h"

namespace kiloloop {

/// Reads headers only. `hdu` is as in `ImageName`.
ImageFileInfo inspectFits(const Path& file, const std::string& hdu);

/// An image in a FITS file, held open to be read in parts.
class FitsImage {
public:
    explicit FitsImage(const ImageFileInfo& info);

    const FitsFile& file() const { return m_file; }
    /// The values from the `first` on, as `readFits` gives them.
    template <typename T>
    void read(std::size_t first, std::span<T> values) const;

private:
    FitsFile m_file;
    int m_hdu;
    bool m_mayHaveBlanks = false;
};

/// Physical values: scaled, decompressed, and NaN for BLANK. T is float or double.
template <typename T>
BasicImage<T> readFits(const ImageFileInfo& info);

/// Throws unless `writeFits` may write there. For use before long work.
void requireFitsWritable(const Path& file, Overwrite overwrite);

void writeFits(const Path& file, const Image& image, Overwrite overwrite);
void writeFits(const Path& file, const RawImage& image, Overwrite overwrite);

} // namespace kiloloop
