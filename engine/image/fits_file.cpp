#include "image/fits_file.h"

#include "core/error.h"
#include "core/text.h"

#include <array>
#include <fstream>
#include <vector>

namespace kiloloop {
namespace {

struct FitsType {
    int stored;
    int inMemory;
};

FitsType fitsTypeOf(PixelType type) {
    switch (type) {
    case PixelType::U8: return {BYTE_IMG, TBYTE};
    case PixelType::I8: return {SBYTE_IMG, TSBYTE};
    case PixelType::U16: return {USHORT_IMG, TUSHORT};
    case PixelType::I16: return {SHORT_IMG, TSHORT};
    case PixelType::U32: return {ULONG_IMG, TUINT};
    case PixelType::I32: return {LONG_IMG, TINT};
    case PixelType::U64: return {ULONGLONG_IMG, TULONGLONG};
    case PixelType::I64: return {LONGLONG_IMG, TLONGLONG};
    case PixelType::F64: return {DOUBLE_IMG, TDOUBLE};
    default: return {FLOAT_IMG, TFLOAT};
    }
}

} // namespace

void FitsFile::Close::operator()(fitsfile* file) const noexcept {
    int status = 0;
    fits_close_file(file, &status);
}

// The "diskfile" calls take a name as it is; the others read brackets and prefixes in it as instructions.
FitsFile FitsFile::open(const Path& file) {
    requireReadable(file);
    FitsFile opened{file, false};
    fitsfile* raw = nullptr;
    int status = 0;
    fits_open_diskfile(&raw, std::filesystem::absolute(file).c_str(), READONLY, &status);
    opened.m_file.reset(raw);
    opened.check(status);
    return opened;
}

FitsFile FitsFile::create(const Path& file, const Path& shownAs) {
    FitsFile created{shownAs, true};
    fitsfile* raw = nullptr;
    int status = 0;
    fits_create_diskfile(&raw, std::filesystem::absolute(file).c_str(), &status);
    created.m_file.reset(raw);
    created.check(status);
    return created;
}

void FitsFile::check(int status) const {
    if (status == 0) return;
    std::array<char, FLEN_STATUS> words{};
    fits_get_errstatus(status, words.data());
    fits_clear_errmsg();
    if (m_writing) {
        throw Error{fmt::format("Cannot write {}: {}.", m_path.string(), words.data()),
                    "Check the free space and the permissions there."};
    }
    throw SetupError{fmt::format("Cannot read {} as FITS: {}.", m_path.string(), words.data()), remedyFor(status)};
}

bool FitsFile::compressed() const {
    return std::ifstream{m_path}.get() != 'S';
}

std::string FitsFile::remedyFor(int status) const {
    if (status != END_OF_FILE && status != READ_ERROR) return "It does not follow the standard. Write it again.";
    if (compressed()) return "It is compressed, and what it holds is incomplete or is not FITS.";
    return "It is truncated, or still being written.";
}

std::string FitsFile::text(const char* keyword) const {
    std::array<char, FLEN_VALUE> value{};
    int status = 0;
    fits_read_key_str(m_file.get(), keyword, value.data(), nullptr, &status);
    fits_clear_errmsg();
    return status == 0 ? value.data() : "";
}

void FitsFile::addImage(const Shape& shape, PixelType type) const {
    std::vector<LONGLONG> axes(shape.axes().begin(), shape.axes().end());
    call(fits_create_imgll, fitsTypeOf(type).stored, static_cast<int>(axes.size()), axes.data());
}

void FitsFile::writePixels(PixelType type, const void* pixels, std::size_t first, std::size_t count) const {
    std::vector<float> widened;
    if (type == PixelType::F16) {
        widened.resize(count);
        decodePixels<float>(type, pixels, widened);
        pixels = widened.data();
    }
    call(fits_write_img, fitsTypeOf(type).inMemory, static_cast<LONGLONG>(first) + 1, static_cast<LONGLONG>(count),
         const_cast<void*>(pixels));
}

void FitsFile::close() {
    int status = 0;
    fits_close_file(m_file.release(), &status);
    check(status);
}

} // namespace kiloloop
