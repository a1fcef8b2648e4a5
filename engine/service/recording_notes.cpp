#include "service/recording_notes.h"

#include "config/configuration.h"
#include "core/error.h"
#include "core/text.h"
#include "image/fits.h"

#include <fstream>

namespace kiloloop {
namespace {

constexpr std::size_t kMaxPendingBytes = std::size_t{4} << 30;

void append(const Path& file, const std::string& text) {
    if (!(std::ofstream{file, std::ios::app} << text << std::flush))
        throw Error{fmt::format("Cannot write {}: {}.", file.string(), systemMessage(errno))};
}

} // namespace

void RecordingNotes::add(const CalibrationInForce& news) {
    const Calibration& calibration = *news.calibration;
    const std::scoped_lock lock{m_mutex};
    m_overflowed = m_overflowed || m_pendingBytes > kMaxPendingBytes;
    if (m_overflowed ||
        std::exchange(m_lastAdded[calibration.settings.wiring.name], news.calibration).lock() == news.calibration)
        return;
    LoopSettings& settings =
        m_pending.emplace_back(Pending{calibration.settings, news.firstFrame, news.unixSeconds}).settings;
    for (const auto& [role, frame] : news.liveFrames) settings[role] = ImageSource::taken(frame);
    for (const ImageKey key : settings.imageKeys()) {
        const ImageSource& source = settings[key];
        if (source.image && m_pendingImages.insert(source.image.get()).second)
            m_pendingBytes += source.image->values.size() * sizeof(float);
    }
}

std::string RecordingNotes::save(const LoopSettings& settings, const std::string& stamp) {
    const Path folder = m_folder / "calibration";
    const std::string stem = fmt::format("{}_{}_{:04}", settings.wiring.name, stamp, m_saved[settings.wiring.name]++);
    makeFolder(folder);
    std::erase_if(m_imageFiles, [](const auto& entry) { return entry.first.expired(); });
    const auto nameImage = [&](const std::string& /*owner*/, std::string_view key, const ImageSource& source) {
        const auto [entry, fresh] = m_imageFiles.emplace(source.image, fmt::format("{}_{}.fits", stem, key));
        if (fresh) writeFits(folder / entry->second, *source.image, Overwrite::Refuse);
        return entry->second;
    };
    writeFile(folder / (stem + ".toml"), toToml({.style = m_style, .loops = {{settings}}}, nameImage),
              Overwrite::Refuse);
    return stem + ".toml";
}

void RecordingNotes::write(const std::string& stamp) {
    std::unique_lock lock{m_mutex};
    const std::vector<Pending> pending = std::exchange(m_pending, {});
    m_pendingImages.clear();
    m_pendingBytes = 0;
    const bool overflowed = m_overflowed;
    lock.unlock();

    std::string lines;
    for (const Event& event : m_events.since(m_revision)) {
        lines += formatEvent(event) + '\n';
        m_revision = std::max(m_revision, event.revision);
    }
    for (const auto& [settings, firstFrame, time] : pending) {
        const std::string& loop = settings.wiring.name;
        const std::string file = save(settings, stamp);
        const unsigned number = m_saved[loop] - 1;
        append(m_folder / fmt::format("{}_{}_calibrations.csv", loop, stamp),
               fmt::format("{}{},{},{:.6f}\n", number == 0 ? "calibration,first_frame,unix_seconds\n" : "", number,
                           firstFrame, time));
        lines += formatEvent({.lastTime = time,
                              .source = loop,
                              .text = fmt::format("{}{}, from frame {}.", kInForce, file, firstFrame)}) +
                 '\n';
    }
    append(m_folder / fmt::format("{}_{}_events.log", m_loop, stamp), lines);
    if (overflowed) throw Error{"Calibrations change faster than the disk can take them."};
}

} // namespace kiloloop
