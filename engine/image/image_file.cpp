#include "image/image_file.h"

#include "core/error.h"
#include "core/text.h"
#include "image/fits.h"
#include "image/npy.h"

#include <algorithm>
#include <array>
#include <fstream>

namespace kiloloop {
namespace {

using namespace std::string_view_literals;

/// Plain, then the wrappers that cfitsio opens: gzip, compress, bzip2 and zip.
constexpr std::array kFitsSignatures{"SIMPLE"sv, "\x1f\x8b"sv, "\x1f\x9d"sv, "BZh"sv, "PK\x03\x04"sv};

struct OtherFormat {
    std::string_view signature;
    std::string_view name;
};

constexpr std::array kOtherFormats{OtherFormat{"\x89HDF", "an HDF5 file"},
                                   OtherFormat{"MATLAB", "a MATLAB file"},
                                   OtherFormat{"\x89PNG", "a PNG picture"},
                                   OtherFormat{"II*\0"sv, "a TIFF picture"},
                                   OtherFormat{"MM\0*"sv, "a TIFF picture"},
                                   OtherFormat{"version https://git-lfs", "a Git LFS pointer"},
                                   OtherFormat{"XTENSION", "an extension with no primary header"}};

std::string firstBytes(const Path& file) {
    std::string bytes(256, '\0');
    std::ifstream in{file, std::ios::binary};
    in.read(bytes.data(), std::ssize(bytes));
    bytes.resize(static_cast<std::size_t>(in.gcount()));
    return bytes;
}

ImageFileInfo::Format formatOf(const Path& file) {
    requireReadable(file);
    const std::string start = firstBytes(file);
    const auto begins = [&](std::string_view signature) { return start.starts_with(signature); };
    if (begins(kNpySignature)) return ImageFileInfo::Format::Npy;
    if (begins("PK") && start.find(".npy") != std::string::npos) {
        throw SetupError{fmt::format("{} is an .npz archive of arrays.", file.string()),
                         "Save the one that you mean with numpy.save."};
    }
    if (std::ranges::any_of(kFitsSignatures, begins)) return ImageFileInfo::Format::Fits;
    if (start.empty()) throw SetupError{fmt::format("{} is empty.", file.string())};
    const auto* other = std::ranges::find_if(kOtherFormats, begins, &OtherFormat::signature);
    throw SetupError{fmt::format("{} is {}not FITS or .npy.", file.string(),
                                 other != kOtherFormats.end() ? fmt::format("{}, ", other->name) : ""),
                     "Save the image as one of those."};
}

} // namespace

ImageName ImageName::parse(const Path& typed) {
    const std::string name = typed.filename();
    const std::size_t bracket = name.rfind('[');
    std::error_code ignored;
    if (bracket == std::string::npos || !name.ends_with(']') || std::filesystem::exists(typed, ignored))
        return {typed, {}};
    return {typed.parent_path() / name.substr(0, bracket), name.substr(bracket + 1, name.size() - bracket - 2)};
}

ImageFileInfo inspectImage(const ImageName& name) {
    if (formatOf(name.file) == ImageFileInfo::Format::Fits) return inspectFits(name.file, name.hdu);
    if (!name.hdu.empty())
        throw SetupError{fmt::format("{} is a .npy file, which has no HDUs.", name.file.string()), "Name it alone."};
    return inspectNpy(name.file);
}

template <typename T>
BasicImage<T> readImage(const ImageFileInfo& info) {
    requireHostMemory(static_cast<double>(info.shape.elements()) * sizeof(T),
                      fmt::format("{} ({})", info.file.string(), info.shape.text()));
    return info.format == ImageFileInfo::Format::Npy ? readNpy<T>(info) : readFits<T>(info);
}

template BasicImage<float> readImage(const ImageFileInfo&);
template BasicImage<double> readImage(const ImageFileInfo&);

} // namespace kiloloop
