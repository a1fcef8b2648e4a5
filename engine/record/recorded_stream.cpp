#include "record/recorded_stream.h"

#include "core/error.h"
#include "core/text.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <regex>

namespace kiloloop {
namespace {

PixelType pixelTypeOf(const FitsFile& file) {
    int bitpix = 0;
    file.call(fits_get_img_equivtype, &bitpix);
    // Blanks are read as NaN, which no integer holds.
    if (!file.text("BLANK").empty()) return PixelType::F64;
    return bitpix == BYTE_IMG     ? PixelType::U8
           : bitpix == USHORT_IMG ? PixelType::U16
           : bitpix == FLOAT_IMG  ? PixelType::F32
                                  : PixelType::F64;
}

} // namespace

std::map<std::string, std::set<Path>> recordedFilesIn(const Path& folder) {
    const std::regex name{R"((.+)_\d{8}T\d{6}\.\d+_\d+\.fits)"};
    std::map<std::string, std::set<Path>> files;
    for (const Path& file : std::filesystem::directory_iterator{folder}) {
        const std::string text = file.filename();
        if (text.starts_with("._")) continue; // macOS puts one beside each file that it copies.
        if (std::smatch parts; std::regex_match(text, parts, name)) files[parts[1]].insert(file);
    }
    return files;
}

std::vector<double> readFrameColumn(const FitsFile& file, const char* column) {
    int status = 0;
    int number = 0;
    LONGLONG rows = 0;
    fits_movnam_hdu(file.handle(), BINARY_TBL, std::string{"FRAMES"}.data(), 0, &status);
    fits_get_colnum(file.handle(), CASEINSEN, std::string{column}.data(), &number, &status);
    if (fits_get_num_rowsll(file.handle(), &rows, &status) != 0) return {};
    requireHostMemory(static_cast<double>(rows) * sizeof(double), file.path().string());
    std::vector<double> values(static_cast<std::size_t>(rows));
    file.call(fits_read_col_dbl, number, 1, 1, rows, 0.0, values.data(), nullptr);
    return values;
}

const RecordedStream::OpenFile& RecordedStream::open(std::size_t index) {
    if (m_open && m_open->index == index) return *m_open;
    const ImageFileInfo info = inspectImage({m_files[index], {}});
    if (info.format != ImageFileInfo::Format::Fits)
        throw SetupError{fmt::format("{} is not a FITS file.", info.file.string()),
                         "'kiloloop load' puts it on a stream."};
    OpenFile file{index, FitsImage{info}, info.shape.withoutSlowest()};
    file.type = pixelTypeOf(file.image.file());
    file.times = readFrameColumn(file.image.file(), "TIME");
    file.acquisitions = readFrameColumn(file.image.file(), "ATIME");
    file.timed = file.times.size() == info.shape.axes().back() && file.acquisitions.size() == file.times.size() &&
                 std::ranges::all_of(file.times, [](double time) { return time > 0 && time < 1e11; });
    if (!file.timed) {
        const Shape axes = info.shape.squeezed();
        file.frameShape = {axes[0], axes[1]};
        file.times.resize(axes.elements() / file.frameShape.elements());
        std::iota(file.times.begin(), file.times.end(), 0);
        file.acquisitions = file.times;
    }
    // A host's clock may have been set back, and frames are looked up by their times.
    std::partial_sum(file.times.begin(), file.times.end(), file.times.begin(), std::ranges::max);
    requireHostMemory(static_cast<double>(file.frameShape.elements()) * 3 * sizeof(double), info.file.string());
    m_begins[index] = file.times.front();
    return m_open.emplace(std::move(file));
}

double RecordedStream::beginOf(std::size_t index) {
    const std::optional<double> known = m_begins[index];
    return known ? *known : open(index).times.front();
}

void RecordedStream::visit(double from, double to, std::size_t most, const Visitor& visitor) {
    struct Run {
        std::size_t file, first, end;
    };
    std::vector<Run> runs;
    const auto indices = std::views::iota(std::size_t{0}, m_files.size());
    auto begun = static_cast<std::size_t>(
        std::ranges::partition_point(indices, [&](std::size_t index) { return beginOf(index) <= to; }) -
        indices.begin());
    while (begun-- > 0 && most > 0) {
        const std::vector<double>& times = open(begun).times;
        const auto countUpTo = [&](double time) {
            return static_cast<std::size_t>(std::ranges::upper_bound(times, time) - times.begin());
        };
        const std::size_t end = countUpTo(to);
        const std::size_t first = std::max(countUpTo(from), end - std::min(end, most));
        runs.push_back({begun, first, end});
        most = first > 0 ? 0 : most - end;
    }
    for (const Run& run : runs | std::views::reverse) {
        const OpenFile& file = open(run.file);
        std::vector<double> values(file.frameShape.elements());
        for (std::size_t frame = run.first; frame < run.end; ++frame) {
            file.image.read<double>(frame * values.size(), values);
            visitor({file.times[frame], file.acquisitions[frame], file.frameShape, file.type, values});
        }
    }
}

} // namespace kiloloop
