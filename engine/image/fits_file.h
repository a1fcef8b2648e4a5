#pragma once

#include "core/files.h"
#include "image/pixel_type.h"
#include "image/shape.h"

#include <array>
#include <fitsio.h>

#include <memory>

namespace kiloloop {

/// By these, some programs declare a byte order that FITS does not have.
inline constexpr std::array kByteOrderKeywords{"BYTEORDR", "BYTEORD", "BYTORDER", "ENDIAN"};

/// An open cfitsio file whose failures become errors that name it.
class FitsFile {
public:
    static FitsFile open(const Path& file);
    /// `shownAs` is the name for messages, where the file is written under a temporary one.
    static FitsFile create(const Path& file, const Path& shownAs);

    /// Calls a cfitsio function with this file, the arguments and a status.
    template <typename Function, typename... Arguments>
    void call(Function function, Arguments... arguments) const {
        int status = 0;
        function(m_file.get(), arguments..., &status);
        check(status);
    }

    /// A keyword of the current HDU; empty where there is none.
    std::string text(const char* keyword) const;

    /// Adds an image HDU. Half precision, which FITS lacks, is stored as float32.
    void addImage(const Shape& shape, PixelType type) const;
    void writePixels(PixelType type, const void* pixels, std::size_t first, std::size_t count) const;
    /// Unlike the destructor, reports a full disk.
    void close();

    /// Whether the whole file is compressed, as by gzip.
    bool compressed() const;
    fitsfile* handle() const { return m_file.get(); }
    const Path& path() const { return m_path; }

private:
    struct Close {
        void operator()(fitsfile* file) const noexcept;
    };

    FitsFile(Path path, bool writing) : m_path(std::move(path)), m_writing(writing) {}
    void check(int status) const;
    std::string remedyFor(int status) const;

    Path m_path;
    bool m_writing;
    std::unique_ptr<fitsfile, Close> m_file;
};

} // namespace kiloloop
