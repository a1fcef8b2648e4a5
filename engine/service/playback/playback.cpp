#include "service/playback/playback.h"

#include "config/loop_keys.h"
#include "core/text.h"
#include "realtime/telemetry.h"
#include "service/loop_images.h"
#include "service/playback/recorded_settings.h"
#include "stream/create_stream.h"

namespace kiloloop {
namespace {

constexpr double kHistorySeconds = 10;
constexpr std::size_t kTimingDepth = 1 << 16;
constexpr std::size_t kModalDepth = 4096;

bool isRing(const std::string& stream, Ring ring) {
    return stream.ends_with(ringName({}, ring));
}

std::size_t depthOf(const std::string& stream) {
    const bool modal = isRing(stream, Ring::Residual) || isRing(stream, Ring::Applied) || isRing(stream, Ring::Closed);
    return isRing(stream, Ring::Timing) ? kTimingDepth : modal ? kModalDepth : 1;
}

std::map<std::string, std::set<Path>> filesAt(const Path& path) {
    if (!std::filesystem::is_directory(path)) return {{"file", {path}}};
    auto files = recordedFilesIn(path);
    if (files.empty())
        throw SetupError{fmt::format("{} holds no recording.", path.string()),
                         "Choose the folder that was recorded to."};
    return files;
}

} // namespace

Playback::Playback(const Path& path) : m_files(filesAt(path)) {
    if (std::filesystem::is_directory(path)) m_log = RecordedLog::read(path);
    for (const auto& [name, files] : m_files) {
        RecordedStream& frames =
            m_tracks.emplace(name, Track{RecordedStream{files}, depthOf(name)}).first->second.frames;
        m_begin = std::min(m_begin, frames.begin());
        m_end = std::max(m_end, frames.end());
        m_timed = m_timed && frames.timed();
        if (!isRing(name, Ring::Timing)) continue;
        frames.visit(-HUGE_VAL, frames.begin(), 1, [&](const RecordedFrame& frame) {
            if (frame.values.size() < timing_record::kDevices) return;
            m_loops[name.substr(0, name.rfind('_'))];
            m_clockOffset = std::round(frame.time - frame.values[timing_record::kUnixSeconds]);
        });
    }
    m_begin -= m_clockOffset;
    m_end -= m_clockOffset;
    seek(m_timed ? std::min(m_begin + 3, m_end) : m_begin);
}

void Playback::seek(double time) {
    const std::scoped_lock lock{m_mutex};
    const double before = std::exchange(m_now, std::clamp(time, m_begin, m_end));
    const bool jumped = m_now < before || m_now > before + 1;
    for (auto& [name, track] : m_tracks)
        publish(name, track, (jumped ? -HUGE_VAL : before) + m_clockOffset, m_now + m_clockOffset, jumped);
    m_summaries.clear();
    for (auto& [name, loop] : m_loops) {
        if (jumped) loop.latency->clear();
        visitRecent(name, Ring::Timing, jumped ? kHistorySeconds : m_now - before, kTimingDepth,
                    [&](const RecordedFrame& frame) {
                        loop.latency->add(fromSeconds(1e-6 * frame.values[timing_record::kLatency]));
                    });
        followCalibration(name, loop);
        m_summaries.push_back(summaryOf(name, loop));
    }
}

void Playback::publish(const std::string& name, Track& track, double from, double to, bool jumped) {
    // A ring is made anew, so that those who follow it forget what they had.
    if (jumped && track.depth > 1) track.writer.reset();
    // Before a stream's first frame, that one is shown.
    track.frames.visit(from, std::max(to, jumped ? track.frames.begin() : to), track.depth,
                       [&](const RecordedFrame& frame) {
                           if (!track.writer || !track.writer->stream().layout().frameShape().fits(frame.shape)) {
                               const StreamPlan plan{.frame = frame.shape,
                                                     .type = frame.type,
                                                     .ringDepth = track.depth > 1 ? track.depth + 2 : 0,
                                                     .keywordSlots = 1};
                               createStream(m_folder.folder(), name, plan, {}, Overwrite::Allow);
                               track.writer = std::make_unique<StreamWriter>(m_folder.folder(), name);
                           }
                           track.writer->publish(frame.values, {.acquired = Timestamp::ofSeconds(frame.acquired)});
                       });
}

void Playback::visitRecent(const std::string& loop, Ring ring, double seconds, std::size_t most,
                           const RecordedStream::Visitor& visitor) {
    const auto track = m_tracks.find(ringName(loop, ring));
    if (track != m_tracks.end())
        track->second.frames.visit(m_now + m_clockOffset - seconds, m_now + m_clockOffset, most, visitor);
}

void Playback::followCalibration(const std::string& name, RecordedLoop& loop) {
    Path inForce;
    for (const RecordedLog::Calibration& calibration : m_log.calibrations) {
        if (calibration.loop == name && (inForce.empty() || calibration.time <= m_now)) inForce = calibration.file;
    }
    // The frames are worth seeing even if the folder of calibrations was not copied with them.
    if (inForce == loop.calibration || !std::filesystem::exists(inForce)) return;
    loop.settings = readRecordedSettings(inForce);
    loop.calibration = inForce;
    ++loop.generation;
}

LoopSummary Playback::summaryOf(const std::string& name, RecordedLoop& loop) {
    LoopSummary summary{.name = name,
                        .kind = std::string{nameOf(loop.settings.wiring.kind)},
                        .state = LoopState::Running,
                        .generation = loop.generation,
                        .latency = loop.latency->percentiles()};
    for (const auto& [key, value] : loopKeys(loop.settings)) summary.settings[key] = value;
    std::vector<double> times;
    visitRecent(name, Ring::Timing, 1, 200, [&](const RecordedFrame& frame) { times.push_back(frame.time); });
    if (times.size() > 1) summary.rateHz = static_cast<double>(times.size() - 1) / (times.back() - times.front());
    if (!m_tracks.contains(ringName(name, Ring::Residual))) return summary;

    ControlStatus& control = summary.control.emplace(ControlStatus{.delay = loop.settings.delay});
    visitRecent(name, Ring::Residual, HUGE_VAL, 1,
                [&](const RecordedFrame& frame) { control.modes = frame.values.size(); });
    // A recording of 0.1.0 has only its events to say whether the loop was closed.
    for (const Event& event : m_log.events) {
        const bool closes = event.text.starts_with("Closed the loop");
        if (event.source != name || event.firstTime > m_now || !(closes || event.text.starts_with("Opened the loop")))
            continue;
        control.closed = closes;
        control.openedItself = event.severity == Severity::Fault;
    }
    visitRecent(name, Ring::Closed, HUGE_VAL, 1,
                [&](const RecordedFrame& frame) { control.closed = frame.values[0] != 0; });
    return summary;
}

Playback::RecordedLoop& Playback::loopIn(const Json& request) {
    const auto loop = m_loops.find(textOf(fieldOf(request, "loop")));
    if (loop == m_loops.end()) throw SetupError{"The recording has no such loop."};
    return loop->second;
}

Json Playback::ask(const Json& request) {
    const std::scoped_lock lock{m_mutex};
    const std::string command = textOf(fieldOf(request, "command"));
    if (command == "status")
        return toJson(
            EngineStatus{.streamDir = m_folder.folder().path(), .pid = 1, .loops = m_summaries, .time = m_now});
    if (command == "histogram") return {{"bins", toJson(*loopIn(request).latency)}};
    if (command == "events") {
        const std::span unheard =
            std::span{m_log.events}.subspan(std::min(request.value("since", std::size_t{0}), m_log.events.size()));
        return {{"events", jsonArray(unheard, [](const Event& event) { return toJson(event); })}};
    }
    const bool gains = command == "gains" && !request.contains("gains");
    if (command != "image" && !gains) throw SetupError{"A recording takes no commands."};
    LoopSettings& settings = loopIn(request).settings;
    const std::string key = gains ? "modal_gains" : textOf(fieldOf(request, "key"));
    for (const ImageKey each : settings.imageKeys()) {
        if (settings.keyName(each) == key && settings[each] && !settings[each].image)
            settings[each].load(m_folder.folder());
    }
    if (gains)
        return {{"gains", settings[Role::ModalGains] ? imageAnswer(settings, key, {})["values"] : Json::array()}};
    return imageAnswer(settings, key,
                       request.contains("index") ? std::optional{request["index"].get<std::size_t>()} : std::nullopt);
}

} // namespace kiloloop
