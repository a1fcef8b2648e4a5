#pragma once

#include "tracks/collision.h"

#include <string_view>

namespace kiloloop::tracks {

inline constexpr std::array<std::string_view, 7> kCategories{
    "velo", "long", "long>5GeV", "long_strange", "long_strange>5GeV", "long_fromb", "long_fromb>5GeV"};

/// Counts over all events with truth; the rates are taken from the totals.
struct Scores {
    struct Category {
        std::size_t particles = 0;
        std::size_t found = 0;
        std::size_t clones = 0;

        double efficiency() const { return static_cast<double>(found) / static_cast<double>(particles); }
        double cloneFraction() const {
            return found != 0 ? static_cast<double>(clones) / static_cast<double>(found) : 0;
        }
    };

    /// Says of each track whether it is a ghost.
    std::vector<bool> add(const Collision& collision, const std::vector<Track>& found);
    double ghostRate() const { return tracks != 0 ? static_cast<double>(ghosts) / static_cast<double>(tracks) : 0; }

    std::size_t events = 0;
    std::size_t tracks = 0;
    std::size_t ghosts = 0;
    std::array<Category, kCategories.size()> categories;
};

} // namespace kiloloop::tracks
