#include "record/cube.h"

#include "core/text.h"
#include "image/fits_file.h"

namespace kiloloop {

void Cube::add(const FollowedFrame& frame) {
    pixels.insert(pixels.end(), frame.pixels.begin(), frame.pixels.end());
    counts.push_back(static_cast<long long>(frame.number));
    times.push_back(frame.written.inSeconds());
    acquisitions.push_back(frame.acquired.inSeconds());
}

void Cube::write(const Path& file) const {
    StagedFile staged{file, Overwrite::Refuse};
    FitsFile fits = FitsFile::create(staged.path(), file);
    const Shape shape = frameShape.stacked(counts.size());
    fits.addImage(shape, type);
    fits.call(fits_write_key_longstr, "STREAM", stream.c_str(), "the stream that was recorded");
    fits.call(fits_write_key_lng, "LOST", static_cast<LONGLONG>(lost), "frames lost among these or just before");
    fits.writePixels(type, pixels.data(), 0, shape.elements());

    // cfitsio changes none of these, though it does not say so in its types.
    const auto strings = [](std::array<const char*, 3>& texts) { return const_cast<char**>(texts.data()); };
    std::array names{"CNT0", "TIME", "ATIME"};
    std::array forms{"1K", "1D", "1D"};
    std::array units{"", "s", "s"};
    const auto rows = static_cast<LONGLONG>(counts.size());
    fits.call(fits_create_tbl, BINARY_TBL, rows, 3, strings(names), strings(forms), strings(units), "FRAMES");
    fits.call(fits_write_col, TLONGLONG, 1, 1, 1, rows, const_cast<long long*>(counts.data()));
    fits.call(fits_write_col, TDOUBLE, 2, 1, 1, rows, const_cast<double*>(times.data()));
    fits.call(fits_write_col, TDOUBLE, 3, 1, 1, rows, const_cast<double*>(acquisitions.data()));
    fits.close();
    staged.commit();
}

} // namespace kiloloop
