#pragma once

#include "loop/settings.h"

#include <map>

namespace kiloloop {

/// Notices new frames on the streams that a loop's images come from. The frame thread itself reads the offset, the
/// setpoints and the flux, so of those it notices only a stream made anew.
class ImageWatcher {
public:
    struct News {
        /// Changed since the last look.
        std::vector<ImageKey> fresh;
        /// Those, and the ones that changed earlier but were not taken.
        std::vector<ImageKey> untaken;
        bool fluxRemade = false;
    };

    explicit ImageWatcher(StreamFolder folder) : m_folder(std::move(folder)) {}

    /// Gives the streams' images that have yet to be read. Call it before reading them, so that no frame can fall
    /// between the two.
    std::vector<ImageKey> beginWatching(const LoopSettings& settings);
    News look(const LoopSettings& settings);
    void markTaken(const std::vector<ImageKey>& keys);

private:
    struct Watch {
        std::optional<Stream> stream;
        std::uint64_t count = 0;
        bool taken = true;

        bool shows(const ImageSource& source) const {
            return stream && source.frame == std::pair{stream->inode(), count};
        }
    };

    using Key = std::pair<ImageKey, std::string>;

    bool changed(Watch& watch, const std::string& name, bool everyFrame);

    StreamFolder m_folder;
    std::map<Key, Watch> m_watches;
    /// By stream.
    std::map<std::string, Watch> m_fluxWatches;
};

} // namespace kiloloop
