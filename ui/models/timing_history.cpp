#include "ui/models/timing_history.h"

#include "core/text.h"

#include <algorithm>

namespace kiloloop::ui {
namespace {

using namespace timing_record;

constexpr std::size_t kMaxRecent = 200'000;

/// Quoted, and kept from being taken for a formula by a spreadsheet.
std::string csvText(std::string_view text) {
    std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "\"'" : "\"";
    for (const char character : text) cell.append(character == '"' ? 2 : 1, character);
    return cell + '"';
}

} // namespace

void TimingHistory::add(std::span<const double> values) {
    if (values.size() < kDevices) return;
    const TimingRecord& record = m_recent.emplace_back(values.begin(), values.end());
    const auto place =
        std::ranges::find_if(m_slowest, [&](const TimingRecord& other) { return other[kLatency] < record[kLatency]; });
    if (place != m_slowest.end() || m_slowest.size() < kSlowest) m_slowest.insert(place, record);
    if (m_slowest.size() > kSlowest) m_slowest.pop_back();
    while (m_recent.size() > kMaxRecent || m_recent.front()[kUnixSeconds] < values[kUnixSeconds] - kSeconds)
        m_recent.pop_front();
}

std::vector<TimingRecord> TimingHistory::worstOfEach(int columns, double now) const {
    // The spans are fixed in time, so the picture slides without shimmering.
    const auto columnOf = [&](const TimingRecord& record) {
        return std::floor(record[kUnixSeconds] * columns / kSeconds);
    };
    std::vector<TimingRecord> worst;
    for (const TimingRecord& record : m_recent) {
        if (record[kUnixSeconds] < now - kSeconds) continue;
        if (worst.empty() || columnOf(worst.back()) != columnOf(record)) worst.push_back(record);
        if (record[kLatency] > worst.back()[kLatency]) worst.back() = record;
    }
    return worst;
}

std::string TimingHistory::toCsv(const std::string& loop, const std::map<std::uint64_t, Event>& events) const {
    std::map<double, const TimingRecord*> byTime;
    for (const TimingRecord& record : m_recent) byTime[record[kUnixSeconds]] = &record;
    for (const TimingRecord& record : m_slowest) byTime[record[kUnixSeconds]] = &record;
    std::string csv =
        fmt::format("loop,{},events_near\n",
                    fmt::join(timing_record::names(m_slowest.empty() ? kDevices : m_slowest[0].size()), ","));
    for (const auto& [time, record] : byTime) {
        const bool slow = record >= m_slowest.data() && record < m_slowest.data() + m_slowest.size();
        csv += fmt::format("{},{:.0f},{:.6f},{:.3f},{}\n", csvText(loop), (*record)[kNumber], time,
                           fmt::join(std::span{*record}.subspan(kLatency), ","),
                           csvText(slow ? eventsNear(events, time) : ""));
    }
    return csv;
}

std::string eventsNear(const std::map<std::uint64_t, Event>& events, double unixTime) {
    std::vector<std::string> texts;
    for (const auto& [id, event] : events) {
        if (std::min(std::abs(event.firstTime - unixTime), std::abs(event.lastTime - unixTime)) < 0.5)
            texts.push_back(event.source + ": " + event.text);
    }
    return fmt::format("{}", fmt::join(texts, " "));
}

} // namespace kiloloop::ui
