#include "image/fits.h"

#include "core/error.h"
#include "core/text.h"
#include "image/fits_file.h"

#include <algorithm>
#include <array>
#include <limits>

namespace kiloloop {
namespace {

constexpr int kMaxAxes = 9;
constexpr std::uintmax_t kBlockBytes = 2880;

/// The shape of the current HDU's image, if it has one.
std::optional<Shape> imageShape(const FitsFile& fits) {
    int type = 0;
    fits.call(fits_get_hdu_type, &type);
    if (type != IMAGE_HDU) return {};
    int bitpix = 0;
    int rank = 0;
    std::array<LONGLONG, kMaxAxes> axes{};
    fits.call(fits_get_img_paramll, kMaxAxes, &bitpix, &rank, axes.data());
    if (rank > kMaxAxes) {
        throw SetupError{fmt::format("{} has {} axes, past the limit of {}.", fits.path().string(), rank, kMaxAxes)};
    }
    Shape shape{std::vector<std::size_t>(axes.begin(), axes.begin() + rank)};
    if (rank == 0 || shape.elements() == 0) return {};
    return shape;
}

bool moveTo(const FitsFile& fits, int hdu) {
    int status = 0;
    return fits_movabs_hdu(fits.handle(), hdu + 1, nullptr, &status) == 0;
}

/// cfitsio ignores these declarations, and would give wrong values or blame the file's length.
void requireStandardEncoding(const FitsFile& fits) {
    const auto refuse = [&](const char* keyword) {
        throw SetupError{fmt::format("{} declares a non-standard encoding: {} = {}.", fits.path().string(), keyword,
                                     printable(fits.text(keyword))),
                         "Write it as standard FITS, or as .npy. If it is standard, correct that keyword."};
    };
    const auto says = [&](const char* keyword, std::initializer_list<std::string_view> beginnings) {
        const std::string value = lowercase(fits.text(keyword));
        return std::ranges::any_of(beginnings, [&](std::string_view word) { return value.starts_with(word); });
    };
    if (says("SIMPLE", {"f"})) refuse("SIMPLE");
    for (const char* keyword : kByteOrderKeywords) {
        if (says(keyword, {"little", "lsb", "<"})) refuse(keyword);
    }
    if (says("BYTESWAP", {"t", "y"})) refuse("BYTESWAP");
    if (!says("BITPIX", {"16", "32", "64"}) || std::strtod(fits.text("BZERO").c_str(), nullptr) != 0) return;
    if (says("UNSIGNED", {"t", "y"})) refuse("UNSIGNED");
    if (says("PIXSIGN", {"unsigned"})) refuse("PIXSIGN");
}

void writeImage(const Path& file, const Shape& shape, PixelType type, const void* pixels, const Provenance& header,
                Overwrite overwrite) {
    requireFitsWritable(file, overwrite);
    StagedFile staged{file, overwrite};
    FitsFile fits = FitsFile::create(staged.path(), file);
    fits.addImage(shape, type);
    header.write(fits);
    fits.writePixels(type, pixels, 0, shape.elements());
    fits.close();
    staged.commit();
}

} // namespace

ImageFileInfo inspectFits(const Path& file, const std::string& hdu) {
    const FitsFile fits = FitsFile::open(file);
    requireStandardEncoding(fits);
    std::vector<ImageFileInfo> images;
    std::vector<std::string> choices;
    for (int index = 0; moveTo(fits, index); ++index) {
        const std::optional<Shape> shape = imageShape(fits);
        if (!shape) continue;
        const std::string extension = fits.text("EXTNAME");
        const std::string name = extension.empty() && index == 0 ? "PRIMARY" : extension;
        choices.push_back(extension.empty() ? std::to_string(index) : fmt::format("{} ({})", index, printable(name)));
        if (hdu.empty() || hdu == std::to_string(index) || lowercase(hdu) == lowercase(name))
            images.push_back({.file = file, .hdu = index, .shape = *shape});
    }
    // cfitsio takes a header that is cut short for the end of the file.
    if (images.empty() && !fits.compressed() && std::filesystem::file_size(file) % kBlockBytes != 0) {
        throw SetupError{fmt::format("{} ends in the middle of a block, before {}.", file.string(),
                                     hdu.empty() ? "any image" : "that image"),
                         "It is truncated, or still being written."};
    }
    if (choices.empty()) {
        throw SetupError{fmt::format("{} holds no image.", file.string()), "Tables cannot be used; save an image."};
    }
    if (!hdu.empty() && images.size() != 1) {
        throw SetupError{fmt::format("{} has {} HDU {}.", file.string(),
                                     images.empty() ? "no image in" : "more than one", printable(hdu)),
                         fmt::format("Counting from 0, it has images in {}.", fmt::join(choices, ", "))};
    }
    if (images.size() > 1) {
        images[0].note = fmt::format("{} holds {} images; taking the first, in HDU {}. Choose another as FILE[HDU].",
                                     file.string(), images.size(), images[0].hdu);
    }
    return images[0];
}

FitsImage::FitsImage(const ImageFileInfo& info) : m_file(FitsFile::open(info.file)), m_hdu(info.hdu) {
    if (!moveTo(m_file, m_hdu) || imageShape(m_file) != info.shape) {
        throw SetupError{fmt::format("{} changed while it was read.", info.file.string()), "Try again."};
    }
    requireStandardEncoding(m_file);
    int bitpix = 0;
    int status = 0;
    m_file.call(fits_get_img_type, &bitpix);
    // Plain floats carry their own NaN, and cfitsio's search for blanks would flatten their infinities and subnormals.
    m_mayHaveBlanks = bitpix > 0 || fits_is_compressed_image(m_file.handle(), &status) != 0;
    // The last pixel first: a truncated file is refused before its header's claim is allocated.
    if (double last = 0; !m_mayHaveBlanks || bitpix > 0) read<double>(info.shape.elements() - 1, {&last, 1});
}

template <typename T>
void FitsImage::read(std::size_t first, std::span<T> values) const {
    T blank = m_mayHaveBlanks ? std::numeric_limits<T>::quiet_NaN() : 0;
    int anyBlank = 0;
    moveTo(m_file, m_hdu);
    m_file.call(fits_read_img, std::is_same_v<T, float> ? TFLOAT : TDOUBLE, static_cast<LONGLONG>(first) + 1,
                std::ssize(values), &blank, values.data(), &anyBlank);
}

template <typename T>
BasicImage<T> readFits(const ImageFileInfo& info) {
    const FitsImage fits{info};
    BasicImage<T> image{info.shape};
    fits.read<T>(0, image.values);
    image.header = Provenance::read(fits.file());
    return image;
}

template void FitsImage::read(std::size_t, std::span<double>) const;
template BasicImage<float> readFits(const ImageFileInfo&);
template BasicImage<double> readFits(const ImageFileInfo&);

void requireFitsWritable(const Path& file, Overwrite overwrite) {
    if (file.extension() == ".npy")
        throw SetupError{fmt::format("{} would be FITS, not .npy.", file.string()), "End its name in .fits."};
    requireWritable(file, overwrite);
}

void writeFits(const Path& file, const Image& image, Overwrite overwrite) {
    writeImage(file, image.shape, PixelType::F32, image.values.data(), image.header, overwrite);
}

void writeFits(const Path& file, const RawImage& image, Overwrite overwrite) {
    writeImage(file, image.shape, image.type, image.bytes.data(), {}, overwrite);
}

} // namespace kiloloop
