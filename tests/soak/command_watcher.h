#pragma once

#include "stream/ring_follower.h"
#include "support/site.h"

#include <map>

namespace kiloloop::test {

/// Follows every command in the ring of loop "main", and looks at the mirror itself, whatever happens to their streams.
class CommandWatcher {
public:
    struct Counts {
        std::size_t commands = 0;
        std::size_t beyondStroke = 0;
        std::size_t steps = 0;
        std::size_t largeSteps = 0;
        /// Recorded frames that it had seen too, and those of them that differ.
        std::size_t recorded = 0;
        std::size_t misrecorded = 0;
    };

    CommandWatcher(Site& site, float stroke, float maxStep);

    /// For while something other than the controller may move the loop's output.
    void excuseSteps(bool excused) { m_excused = excused; }
    /// Compares the commands that have been recorded in that folder with those that it has seen, and then forgets them.
    void checkRecording(const Path& folder);
    Counts counts() const;

private:
    void watch(const std::stop_token& stop);
    void checkStroke(std::span<const float> command);
    void note(const FollowedFrame& frame);

    Site& m_site;
    float m_stroke;
    float m_maxStep;
    std::atomic<bool> m_excused{false};
    /// Empty where the next command has none just before it.
    Values m_last;

    mutable std::mutex m_mutex;
    Counts m_counts;
    /// By their numbers in the ring, which begin again when it is made anew, with their times.
    std::multimap<std::uint64_t, std::pair<double, Values>> m_seen;
    std::jthread m_thread;
};

} // namespace kiloloop::test
