#pragma once

#include "core/clock.h"
#include "image/fits.h"

#include <functional>
#include <map>
#include <set>

namespace kiloloop {

/// The files of each stream that has been recorded in that folder, in the order of time.
std::map<std::string, std::set<Path>> recordedFilesIn(const Path& folder);

/// A column of a recorded file's table of frames, such as TIME; empty where the file has no such table.
std::vector<double> readFrameColumn(const FitsFile& file, const char* column);

struct RecordedFrame {
    /// When it was published and when it was acquired. In a file that does not say, both are its index.
    double time = 0;
    double acquired = 0;
    Shape shape;
    /// One that holds its values without loss.
    PixelType type = PixelType::F32;
    std::span<const double> values;
};

/// The frames of one stream's files, or of any FITS image, by their times. It opens only the files that it needs. For
/// one thread.
class RecordedStream {
public:
    using Visitor = std::function<void(const RecordedFrame&)>;

    explicit RecordedStream(const std::set<Path>& files)
        : m_files(files.begin(), files.end()), m_begins(files.size()) {}

    /// Of the first frame and of the last.
    double begin() { return beginOf(0); }
    double end() { return open(m_files.size() - 1).times.back(); }
    /// Whether those are real times.
    bool timed() { return open(0).timed; }

    /// Visits, in order, the last `most` frames whose times are after `from` and not after `to`.
    void visit(double from, double to, std::size_t most, const Visitor& visitor);

private:
    struct OpenFile {
        std::size_t index;
        FitsImage image;
        Shape frameShape;
        PixelType type = PixelType::F32;
        bool timed = false;
        std::vector<double> times;
        std::vector<double> acquisitions;
    };

    const OpenFile& open(std::size_t index);
    double beginOf(std::size_t index);

    std::vector<Path> m_files;
    std::vector<std::optional<double>> m_begins;
    std::optional<OpenFile> m_open;
};

} // namespace kiloloop
