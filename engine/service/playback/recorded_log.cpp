#include "service/playback/recorded_log.h"

#include "core/text.h"
#include "service/recording_notes.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <regex>
#include <set>

namespace kiloloop {
namespace {

constexpr std::string_view kLogSuffix = "_events.log";

/// Takes it for UTC.
std::optional<double> parseTime(const std::string& text, const char* format) {
    std::tm parts{};
    const char* fraction = strptime(text.c_str(), format, &parts);
    if (fraction == nullptr) return {};
    return static_cast<double>(timegm(&parts)) + parseNumber(fraction).value_or(0);
}

/// The reverse of `formatEvent`, but for the time zone.
std::optional<Event> parseEvent(const std::string& line) {
    static const std::regex start{R"(^([-\d]{10} [:.\d]{12}) (info|warning|fault) {1,4}([^:]{1,100}): )"};
    static const std::regex repeats{R"( \((\d{1,15}) times\)\s?$)"};
    std::smatch parts;
    if (!std::regex_search(line, parts, start, std::regex_constants::match_continuous)) return {};
    const std::optional<double> time = parseTime(parts[1], "%F %T");
    if (!time) return {};
    Event event{.firstTime = *time,
                .lastTime = *time,
                .count = 1,
                .source = parts[3],
                .text = std::string{trimmed(parts.suffix().str())}};
    for (const Severity severity : {Severity::Warning, Severity::Fault}) {
        if (parts[2].str() == nameOf(severity)) event.severity = severity;
    }
    if (const std::string text = event.text; std::regex_search(text, parts, repeats)) {
        event.count = std::stoull(parts[1]);
        event.text = parts.prefix();
    }
    return event;
}

/// A log has the local time of the host that wrote it. Its first calibration, whose true time is known, shows the zone.
double zoneOf(const Path& log, std::span<const Event> events) {
    const std::string stem = log.string().substr(0, log.string().size() - kLogSuffix.size());
    const auto first =
        std::ranges::find_if(events, [](const Event& event) { return event.text.starts_with(kInForce); });
    std::ifstream table{stem + "_calibrations.csv"};
    std::string row;
    std::getline(std::getline(table, row), row);
    // A recording of 0.1.0 has no such table, and logs that calibration as it begins.
    const std::optional<double> truth = row.empty() ? parseTime(stem.substr(stem.rfind('_') + 1), "%Y%m%dT%H%M%S")
                                                    : parseNumber(row.substr(row.rfind(',') + 1));
    constexpr double kQuarterHour = 900;
    return first != events.end() && truth ? kQuarterHour * std::round((first->lastTime - *truth) / kQuarterHour) : 0;
}

std::vector<Event> readLog(const Path& file) {
    std::vector<Event> events;
    std::map<std::string, std::size_t> lastWithText;
    std::ifstream in{file};
    for (std::string line; std::getline(in, line);) {
        const std::optional<Event> event = parseEvent(line);
        if (!event) continue;
        const auto [last, fresh] = lastWithText.emplace(event->source + ':' + event->text, events.size());
        if (!fresh && event->count > events[last->second].count) {
            std::tie(events[last->second].count, events[last->second].lastTime) =
                std::pair{event->count, event->lastTime};
        } else {
            last->second = events.size();
            events.push_back(*event);
        }
    }
    const double zone = zoneOf(file, events);
    for (Event& event : events) {
        event.firstTime -= zone;
        event.lastTime -= zone;
    }
    return events;
}

} // namespace

RecordedLog RecordedLog::read(const Path& folder) {
    RecordedLog log;
    // Each recording of one engine begins with all of its events so far.
    std::set<std::tuple<double, std::string, std::string>> seen;
    for (const Path& file : std::filesystem::directory_iterator{folder}) {
        if (!file.string().ends_with(kLogSuffix) || !std::filesystem::is_regular_file(file)) continue;
        std::ranges::copy_if(readLog(file), std::back_inserter(log.events), [&](const Event& event) {
            return seen.emplace(event.firstTime, event.source, event.text).second;
        });
    }
    std::ranges::stable_sort(log.events, {}, &Event::firstTime);
    for (std::uint64_t id = 0; Event & event : log.events) {
        event.id = event.revision = ++id;
        if (!event.text.starts_with(kInForce)) continue;
        const Path name = event.text.substr(kInForce.size(), event.text.rfind(".toml") + 5 - kInForce.size());
        log.calibrations.push_back({event.source, event.firstTime, folder / "calibration" / name.filename()});
    }
    return log;
}

} // namespace kiloloop
