#include "soak/command_watcher.h"

#include "image/fits_file.h"
#include "image/image_file.h"
#include "record/recorded_stream.h"
#include "support/suite.h"

namespace kiloloop::test {

CommandWatcher::CommandWatcher(Site& site, float stroke, float maxStep)
    : m_site(site), m_stroke(stroke), m_maxStep(maxStep), m_thread(std::bind_front(&CommandWatcher::watch, this)) {}

CommandWatcher::Counts CommandWatcher::counts() const {
    const std::scoped_lock lock{m_mutex};
    return m_counts;
}

void CommandWatcher::watch(const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(5ms)) {
        refusalOf([&] {
            const Stream ring{m_site.streams(), "main_out", Stream::Access::Look};
            RingFollower follower{ring, RingFollower::From::Now};
            m_last.clear();
            for (; !stop.stop_requested() && !ring.stale(); std::this_thread::sleep_for(5ms)) {
                follower.catchUp(std::bind_front(&CommandWatcher::note, this));
                refusalOf([&] { checkStroke(m_site.read("mirror")); });
            }
        });
    }
}

void CommandWatcher::checkStroke(std::span<const float> command) {
    const std::scoped_lock lock{m_mutex};
    ++m_counts.commands;
    m_counts.beyondStroke +=
        std::ranges::all_of(command, [&](float value) { return std::abs(value) <= m_stroke; }) ? 0 : 1;
}

void CommandWatcher::note(const FollowedFrame& frame) {
    const auto* first = reinterpret_cast<const float*>(frame.pixels.data());
    const Values command{first, first + frame.pixels.size() / sizeof(float)};
    checkStroke(command);
    const std::scoped_lock lock{m_mutex};
    if (!m_last.empty() && frame.lostBefore == 0 && !m_excused) {
        ++m_counts.steps;
        m_counts.largeSteps += largestDifference(command, m_last) > 1.001F * m_maxStep ? 1 : 0;
    }
    m_last = command;
    m_seen.emplace(frame.number, std::pair{frame.times.written.inSeconds(), command});
}

void CommandWatcher::checkRecording(const Path& folder) {
    std::unique_lock lock{m_mutex};
    const auto seen = std::exchange(m_seen, {});
    lock.unlock();
    std::map<std::string, std::set<Path>> files = recordedFilesIn(folder);
    for (const Path& file : files["main_out"]) {
        const Values values = valuesOf(readImage(file));
        const FitsFile fits = FitsFile::open(file);
        const std::vector<double> numbers = readFrameColumn(fits, "CNT0");
        const std::vector<double> times = readFrameColumn(fits, "TIME");
        const std::size_t size = values.size() / numbers.size();
        const std::scoped_lock counting{m_mutex};
        for (std::size_t i = 0; i < numbers.size(); ++i) {
            for (auto [each, end] = seen.equal_range(static_cast<std::uint64_t>(numbers[i])); each != end; ++each) {
                const auto& [time, command] = each->second;
                if (std::abs(time - times[i]) > 1e-5) continue; // It is of an earlier ring.
                ++m_counts.recorded;
                m_counts.misrecorded += std::ranges::equal(command, std::span{values}.subspan(i * size, size)) ? 0 : 1;
            }
        }
    }
}

} // namespace kiloloop::test
