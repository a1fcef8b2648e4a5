#include "tracks/collision.h"

#include "core/text.h"

#include <algorithm>

namespace kiloloop::tracks {

std::size_t Collision::moduleOf(std::uint32_t hit) const {
    return static_cast<std::size_t>(std::ranges::upper_bound(moduleStarts, hit) - moduleStarts.begin()) - 1;
}

std::string formatTracks(const Collision& collision, const std::vector<Track>& tracks) {
    std::string text;
    for (std::size_t number = 0; number < tracks.size(); ++number) {
        fmt::format_to(std::back_inserter(text), "Track #{}, length {}\n", number, tracks[number].size());
        for (const std::uint32_t hit : tracks[number]) {
            fmt::format_to(std::back_inserter(text), " {:8} ({}) module {:2}, x {:6g}, y {:6g}, z {:6g}\n",
                           collision.ids[hit], hit, collision.moduleOf(hit), collision.x[hit], collision.y[hit],
                           collision.z[hit]);
        }
        text += '\n';
    }
    return text;
}

} // namespace kiloloop::tracks
