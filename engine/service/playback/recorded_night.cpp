#include "service/playback/recorded_night.h"
#include "core/text.h"
#include "record/recorded_stream.h"
#include "service/playback/recorded_settings.h"
#include <deque>
#include <numeric>
#include <ranges>

namespace kiloloop {

namespace {

constexpr std::size_t kMinReplayedFrames = 100;

/// One ring's frames from some files.
struct RingFrames {
    std::size_t modes = 0;
    std::vector<float> values;
    /// When the camera took each.
    std::vector<double> times;
};

/// By loop, and in the order of time.
std::map<std::string, std::set<Path>> filesOfRing(const Path& folder, Ring ring) {
    const std::string suffix = ringName({}, ring);
    std::map<std::string, std::set<Path>> files;
    for (const auto& [stream, ofStream] : recordedFilesIn(folder)) {
        if (stream.ends_with(suffix)) files[stream.substr(0, stream.size() - suffix.size())] = ofStream;
    }
    return files;
}

/// From the last file back, as far as the modes are as many and the frames are wanted.
RingFrames readLastFrames(const std::set<Path>& files, std::size_t maxFrames, const Progress& progress) {
    std::deque<RingFrames> parts;
    std::size_t frames = 0;
    for (auto file = files.rbegin(); file != files.rend() && frames < maxFrames; ++file) {
        progress.report(static_cast<double>(parts.size()) / static_cast<double>(files.size()), "Reading");
        const Image cube = readImage(*file);
        RingFrames part{cube.values.size() / cube.shape.axes().back(),
                        {cube.values.begin(), cube.values.end()},
                        std::vector<double>(cube.shape.axes().back())};
        if (!parts.empty() && part.modes != parts.front().modes) break;
        requireHostMemory(16.0 * static_cast<double>((frames + part.times.size()) * part.modes),
                          "Replaying so many frames");
        part.times = readFrameColumn(FitsFile::open(*file), "ATIME");
        if (part.times.size() != cube.shape.axes().back())
            throw SetupError{fmt::format("{} lacks the times of its frames.", file->string())};
        frames += part.times.size();
        parts.push_front(std::move(part));
    }
    RingFrames all;
    for (const RingFrames& part : parts) {
        all.modes = part.modes;
        all.values.insert(all.values.end(), part.values.begin(), part.values.end());
        all.times.insert(all.times.end(), part.times.begin(), part.times.end());
    }
    return all;
}

/// A stretch ends where a frame is missing from either ring, or the camera's times show a pause.
OpenLoopValues subtractCommands(const RingFrames& residual, const RingFrames& applied, const FractionalDelay& delay,
                                std::size_t maxFrames) {
    const std::size_t modes = residual.modes;
    OpenLoopValues open{modes, {}};
    if (applied.modes != modes || residual.times.size() < 2) return open;
    std::vector<double> periods(residual.times.size());
    std::adjacent_difference(residual.times.begin(), residual.times.end(), periods.begin());
    std::vector<double> sorted = periods;
    std::ranges::sort(sorted);
    const double pause = 5 * sorted[sorted.size() / 2];
    std::map<double, std::size_t> commandAt;
    for (std::size_t frame = 0; frame < applied.times.size(); ++frame) commandAt[applied.times[frame]] = frame;

    std::size_t inRow = 0;
    std::size_t last = 0;
    for (std::size_t frame = periods.size() - std::min(periods.size(), maxFrames); frame < periods.size(); ++frame) {
        const auto found = commandAt.find(residual.times[frame]);
        const bool follows = found != commandAt.end() && std::exchange(last, found->second) + 1 == found->second &&
                             periods[frame] <= pause;
        inRow = follows ? inRow + 1 : 0;
        if (inRow <= delay.whole) continue;
        if (inRow == delay.whole + 1) open.stretches.emplace_back();
        const float* newer = &applied.values[(last - delay.whole) * modes];
        const float* older = newer - modes;
        for (std::size_t mode = 0; mode < modes; ++mode)
            open.stretches.back().push_back(residual.values[frame * modes + mode] -
                                            delay.mix(newer[mode], older[mode]));
    }
    return open;
}

/// As the loop last ran in the recording; nothing if that is not there.
std::optional<LoopSettings> lastSettings(const Path& folder, const std::string& loop) {
    std::set<Path> files;
    std::error_code absent;
    for (const Path& file : std::filesystem::directory_iterator{folder / "calibration", absent}) {
        if (file.extension() == ".toml" && file.filename().string().starts_with(loop + '_')) files.insert(file);
    }
    for (auto file = files.rbegin(); file != files.rend(); ++file) {
        if (LoopSettings settings = readRecordedSettings(*file); settings.wiring.name == loop) return settings;
    }
    return {};
}

double requireDelay(std::optional<double> delay, const Path& path) {
    if (!delay)
        throw SetupError{fmt::format("{} does not say what the loop's delay was.", path.string()),
                         "Give --delay, in frames."};
    if (*delay > LawCalibration::kMaxTunedDelay)
        throw SetupError{
            fmt::format("A delay of {:g} is past the limit of {} frames.", *delay, LawCalibration::kMaxTunedDelay)};
    return *delay;
}

RecordedNight readFolder(const RecordedNight::Request& request, const Progress& progress) {
    const auto residuals = filesOfRing(request.path, Ring::Residual);
    if (residuals.empty())
        throw SetupError{fmt::format("{} has no recording of a control loop.", request.path.string()),
                         "Make one with 'kiloloop ctl record', and end it with 'off'."};
    const std::string loop = request.loop.empty() && residuals.size() == 1 ? residuals.begin()->first : request.loop;
    if (!residuals.contains(loop))
        throw SetupError{fmt::format("{} has recordings of {}.", request.path.string(),
                                     fmt::join(residuals | std::views::keys, ", ")),
                         "Choose one with --loop."};

    RecordedNight night;
    const std::optional<LoopSettings> settings = lastSettings(request.path, loop);
    night.delay = requireDelay(request.delay || !settings ? request.delay : settings->delay, request.path);
    if (settings && settings->gain > 0) std::tie(night.gain, night.leak) = std::pair{settings->gain, settings->leak};
    night.open = subtractCommands(
        readLastFrames(residuals.at(loop), request.maxFrames, progress.step(0, 2)),
        readLastFrames(filesOfRing(request.path, Ring::Applied)[loop], request.maxFrames, progress.step(1, 2)),
        FractionalDelay{night.delay}, request.maxFrames);
    return night;
}

RecordedNight readTable(const RecordedNight::Request& request) {
    const Image table = readImage(request.path);
    const std::size_t frames = table.shape.squeezed().axes().empty() ? 1 : table.shape.squeezed().axes().back();
    const std::size_t modes = table.values.size() / frames;
    if (modes > frames) {
        throw SetupError{fmt::format("{} would be {} frames of {} modes.", request.path.string(), frames, modes),
                         "In numpy, the table must be (frames, modes). Transpose it."};
    }
    if (const auto bad = std::ranges::find_if_not(table.values, [](float value) { return std::isfinite(value); });
        bad != table.values.end())
        throw SetupError{fmt::format("{} has NaN or an infinity in frame {}.", request.path.string(),
                                     static_cast<std::size_t>(bad - table.values.begin()) / modes)};
    const std::span<const float> last = std::span{table.values}.last(std::min(frames, request.maxFrames) * modes);
    return {{modes, {std::vector<float>(last.begin(), last.end())}},
            requireDelay(request.delay.value_or(2), request.path)};
}

} // namespace

RecordedNight RecordedNight::read(const Request& request, const Progress& progress) {
    RecordedNight night =
        std::filesystem::is_directory(request.path) ? readFolder(request, progress) : readTable(request);
    if (night.open.frames() >= kMinReplayedFrames) return night;
    throw SetupError{fmt::format("{} has only {} usable frames.", request.path.string(), night.open.frames()),
                     "Tuning needs a few thousand."};
}

} // namespace kiloloop
