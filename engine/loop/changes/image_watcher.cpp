#include "loop/changes/image_watcher.h"

#include "core/error.h"

#include <algorithm>

namespace kiloloop {

bool ImageWatcher::changed(Watch& watch, const std::string& name, bool everyFrame) {
    if (watch.stream && watch.stream->name() == name && !watch.stream->stale()) {
        const std::uint64_t count = watch.stream->count();
        const std::uint64_t before = std::exchange(watch.count, count);
        return count != before && count != 0 && (everyFrame || before == 0);
    }
    try {
        watch.count = watch.stream.emplace(m_folder, name, Stream::Access::Look).count();
    } catch (const SetupError&) {
        return false; // The image in force stays until there is a new one.
    }
    // A stream that has been made anew holds only zeros until it is written.
    return watch.count != 0;
}

std::vector<ImageKey> ImageWatcher::beginWatching(const LoopSettings& settings) {
    std::vector<ImageKey> unread;
    for (const ImageKey key : settings.followed()) {
        if (settings[key].image) continue;
        Watch& watch = m_watches[{key, settings[key].where}];
        if (changed(watch, settings[key].where, !isLive(key.role))) watch.taken = false;
        unread.push_back(key);
    }
    return unread;
}

ImageWatcher::News ImageWatcher::look(const LoopSettings& settings) {
    std::erase_if(m_watches,
                  [&](const auto& entry) { return settings[entry.first.first].where != entry.first.second; });
    News news;
    for (const ImageKey key : settings.followed()) {
        Watch& watch = m_watches[{key, settings[key].where}];
        // After an undo, the watch is new but the frame may not be.
        if (changed(watch, settings[key].where, !isLive(key.role)) && !watch.shows(settings[key])) {
            news.fresh.push_back(key);
            watch.taken = false;
        }
        if (!watch.taken) news.untaken.push_back(key);
    }
    for (const SensorSettings& sensor : settings.sensors) {
        if (sensor.flux == Flux::Given && changed(m_fluxWatches[sensor.fluxStream], sensor.fluxStream, false))
            news.fluxRemade = true;
    }
    return news;
}

void ImageWatcher::markTaken(const std::vector<ImageKey>& keys) {
    for (auto& [watched, watch] : m_watches) {
        if (std::ranges::count(keys, watched.first) != 0) watch.taken = true;
    }
}

} // namespace kiloloop
