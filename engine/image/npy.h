#pragma once

#include "image/image_file.h"

/// numpy's .npy files. An array has the shape that astropy would give it in FITS, whichever order it is stored in.
namespace kiloloop {

inline constexpr std::string_view kNpySignature = "\x93NUMPY";

ImageFileInfo inspectNpy(const Path& file);

/// T is float or double.
template <typename T>
BasicImage<T> readNpy(const ImageFileInfo& info);

} // namespace kiloloop
