#include "image/npy.h"

#include "core/error.h"
#include "core/text.h"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <map>

namespace kiloloop {
namespace {

/// numpy's own limit, by default.
constexpr std::size_t kMaxHeaderBytes = 10000;
constexpr std::size_t kPixelsPerRead = 1 << 16;

struct Header {
    Shape shape;
    PixelType type = PixelType::F32;
    bool bigEndian = false;
    bool fortranOrder = false;
};

[[noreturn]] void refuseHeader(const Path& file) {
    throw SetupError{fmt::format("{} begins as .npy, but its header is damaged.", file.string()),
                     "Save it again with numpy.save."};
}

/// What follows that key in the header, which is a Python dictionary.
std::string_view after(std::string_view header, std::string_view key, const Path& file) {
    const std::size_t start = header.find_first_not_of(": ", header.find(':', header.find(key)));
    if (start == std::string_view::npos) refuseHeader(file);
    return header.substr(start);
}

PixelType pixelTypeOf(std::string_view code, const Path& file) {
    using enum PixelType;
    static const std::map<std::string_view, PixelType> types{{"b1", U8},  {"u1", U8},  {"i1", I8},  {"u2", U16},
                                                             {"i2", I16}, {"u4", U32}, {"i4", I32}, {"u8", U64},
                                                             {"i8", I64}, {"f2", F16}, {"f4", F32}, {"f8", F64}};
    if (const auto found = types.find(code); found != types.end()) return found->second;
    throw SetupError{fmt::format("{} holds {}, not real numbers of up to 64 bits.", file.string(),
                                 code.starts_with('c')   ? "complex numbers"
                                 : code.starts_with('O') ? "Python objects"
                                                         : "text, records or another type"),
                     "Save an array of float32."};
}

Shape shapeOf(std::string_view tuple, const Path& file) {
    if (!tuple.starts_with('(') || tuple.find(')') == std::string_view::npos) refuseHeader(file);
    std::vector<std::size_t> axes;
    // Python 2 wrote an L after a long integer.
    while (!(tuple = tuple.substr(tuple.find_first_not_of("(, L"))).starts_with(')')) {
        const auto [end, failure] = std::from_chars(tuple.begin(), tuple.end(), axes.emplace_back());
        if (failure != std::errc{}) refuseHeader(file);
        tuple = {end, tuple.end()};
    }
    std::ranges::reverse(axes);
    return axes.empty() ? Shape{1} : Shape{std::move(axes)};
}

/// Leaves `in` at the first pixel.
Header readHeader(std::istream& in, const Path& file) {
    const int version = in.seekg(std::ssize(kNpySignature)).get();
    std::uint32_t length = 0;
    in.ignore().read(reinterpret_cast<char*>(&length), version == 1 ? 2 : 4);
    if (version < 1 || version > 3 || length > kMaxHeaderBytes) refuseHeader(file);
    std::string text(length, '\0');
    if (!in.read(text.data(), length)) refuseHeader(file);

    const std::string_view quoted = after(text, "descr", file).substr(1);
    const std::string_view type = quoted.substr(0, quoted.find_first_of("'\""));
    if (type.empty()) refuseHeader(file);
    Header header{shapeOf(after(text, "shape", file), file), pixelTypeOf(type.substr(1), file), type.starts_with('>'),
                  after(text, "fortran_order", file).starts_with("True")};
    if (header.shape.elements() == 0) throw SetupError{fmt::format("{} holds an empty array.", file.string())};
    const std::uintmax_t bytesLeft = std::filesystem::file_size(file) - static_cast<std::uintmax_t>(in.tellg());
    if (bytesLeft / sizeOf(header.type) < header.shape.elements()) {
        throw SetupError{fmt::format("{} is too short for its array of {}.", file.string(), header.shape.text()),
                         "It is truncated, or still being written."};
    }
    return header;
}

/// Where an element belongs, given its place in a file that has the axes the other way round.
std::size_t fromFortranOrder(std::size_t stored, const Shape& shape) {
    std::size_t place = 0;
    for (std::size_t axis = shape.rank(); axis-- > 0; stored /= shape[axis])
        place = place * shape[axis] + stored % shape[axis];
    return place;
}

} // namespace

ImageFileInfo inspectNpy(const Path& file) {
    std::ifstream in{file, std::ios::binary};
    return {.file = file, .format = ImageFileInfo::Format::Npy, .shape = readHeader(in, file).shape};
}

template <typename T>
BasicImage<T> readNpy(const ImageFileInfo& info) {
    std::ifstream in{info.file, std::ios::binary};
    const Header header = readHeader(in, info.file);
    BasicImage<T> image{info.shape};
    const std::size_t size = sizeOf(header.type);
    AlignedVector<char> bytes(kPixelsPerRead * size);
    std::vector<T> values(kPixelsPerRead);
    for (std::size_t first = 0; first < image.values.size(); first += kPixelsPerRead) {
        const std::size_t count = std::min(kPixelsPerRead, image.values.size() - first);
        if (header.shape != info.shape || !in.read(bytes.data(), static_cast<std::streamsize>(count * size)))
            throw SetupError{fmt::format("{} changed while it was read.", info.file.string()), "Try again."};
        for (std::size_t i = 0; header.bigEndian && i < count; ++i)
            std::ranges::reverse(std::span{bytes}.subspan(i * size, size));
        decodePixels<T>(header.type, bytes.data(), std::span{values}.first(count));
        for (std::size_t i = 0; i < count; ++i)
            image.values[header.fortranOrder ? fromFortranOrder(first + i, info.shape) : first + i] = values[i];
    }
    return image;
}

template BasicImage<float> readNpy(const ImageFileInfo&);
template BasicImage<double> readNpy(const ImageFileInfo&);

} // namespace kiloloop
