#include "control/loop_recording.h"

#include "control/configuration.h"
#include "core/error.h"
#include "core/text.h"
#include "image/fits.h"

#include <fstream>

namespace kiloloop {
namespace {

class Notes {
public:
    Notes(std::shared_ptr<Loop> loop, Path folder, const EventLog& events)
        : m_loop(std::move(loop)), m_folder(std::move(folder)), m_events(events) {}

    void operator()(const std::string& stamp) {
        const std::string stem = fmt::format("{}_{}", m_loop->name(), stamp);
        std::string lines;
        for (const Event& event : m_events.since(m_revision)) {
            lines += formatEvent(event) + '\n';
            m_revision = std::max(m_revision, event.revision);
        }
        if (const auto calibration = m_loop->calibration(); calibration && calibration != m_calibration.lock()) {
            const std::string file =
                saveCalibration(inForce(*calibration), fmt::format("{}_{:04}", stem, m_calibrations++));
            lines += formatEvent({.lastTime = unixSeconds(),
                                  .source = m_loop->name(),
                                  .text = "Now in force: calibration/" + file}) +
                     '\n';
            m_calibration = calibration;
        }
        const Path log = m_folder / (stem + "_events.log");
        if (!(std::ofstream{log, std::ios::app} << lines << std::flush)) {
            throw Error{fmt::format("Cannot write {}: {}.", log.string(), systemMessage(errno))};
        }
    }

private:
    /// The calibration holds only the first frame of an offset from a stream.
    LoopSettings inForce(const Calibration& calibration) const {
        LoopSettings settings = calibration.settings;
        if (settings[Role::Offset].kind != ImageSource::Kind::Stream) return settings;
        Image offset{calibration.outputShape};
        if (const std::vector<float> values = m_loop->offset(); values.size() == offset.values.size()) {
            std::ranges::copy(values, offset.values.begin());
            settings[Role::Offset] = ImageSource::taken(std::move(offset));
        }
        return settings;
    }

    /// An image is saved once, however many calibrations share it.
    std::string saveCalibration(const LoopSettings& settings, const std::string& stem) {
        const Path folder = m_folder / "calibration";
        makeFolder(folder);
        std::erase_if(m_saved, [](const auto& entry) { return entry.first.expired(); });
        const auto nameImage = [&](const std::string& /*owner*/, std::string_view key, const ImageSource& source) {
            const auto [entry, fresh] = m_saved.emplace(source.image, fmt::format("{}_{}.fits", stem, key));
            if (fresh) writeFits(folder / entry->second, *source.image, Overwrite::Refuse);
            return entry->second;
        };
        writeFile(folder / (stem + ".toml"), Configuration{.loops = {{settings}}}.toToml(nameImage), Overwrite::Refuse);
        return stem + ".toml";
    }

    std::shared_ptr<Loop> m_loop;
    Path m_folder;
    const EventLog& m_events;
    std::uint64_t m_revision = 0;
    std::weak_ptr<const Calibration> m_calibration;
    unsigned m_calibrations = 0;
    std::map<std::weak_ptr<const Image>, std::string, std::owner_less<>> m_saved;
};

} // namespace

std::shared_ptr<Recorder> recordLoop(const std::shared_ptr<Loop>& loop, const StreamFolder& streams, const Path& folder,
                                     EventLog& events) {
    std::vector<std::string> rings = loop->settings().writtenStreams();
    rings.erase(rings.begin());
    if (!streams.has(rings[0]))
        throw SetupError{"The loop has not run yet, so it has nothing to record.", "Start it, and its camera."};
    return std::make_shared<Recorder>(streams, Recorder::Request{rings, folder, {}, Notes{loop, folder, events}},
                                      events);
}

} // namespace kiloloop
