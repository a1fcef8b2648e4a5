#pragma once

#include "core/files.h"
#include "image/image.h"

#include <optional>

namespace kiloloop {

/// What the headers say of one image in a file.
struct ImageFileInfo {
    enum class Format : std::uint8_t { Fits, Npy };

    Path file;
    Format format = Format::Fits;
    /// Counting from 0.
    int hdu = 0;
    Shape shape;
    /// Says which image was taken where the file has several and none was asked for; otherwise empty.
    std::string note;
};

/// An image as users name it: FILE, or FILE[HDU] where no file has that very name.
struct ImageName {
    static ImageName parse(const Path& typed);

    Path file;
    /// A number from 0, or an extension's name. Empty for the first image.
    std::string hdu;
};

/// Reads headers only. The format is told from the contents, whatever the file is called.
ImageFileInfo inspectImage(const ImageName& name);

/// T is float or double.
template <typename T = float>
BasicImage<T> readImage(const ImageFileInfo& info);

inline Image readImage(const Path& typed) {
    return readImage(inspectImage(ImageName::parse(typed)));
}

} // namespace kiloloop
