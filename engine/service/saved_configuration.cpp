#include "service/saved_configuration.h"

#include "core/error.h"
#include "core/text.h"
#include "image/fits.h"

#include <algorithm>
#include <list>

namespace kiloloop {
namespace {

bool holds(const Path& file, const Image& image) {
    // What a link leads to is someone else's, and may change.
    if (std::filesystem::is_symlink(file)) return false;
    try {
        const Image stored = readImage(file);
        return stored.shape == image.shape && stored.header == image.header &&
               std::ranges::equal(std::as_bytes(std::span{stored.values}), std::as_bytes(std::span{image.values}));
    } catch (const SetupError&) {
        return false;
    }
}

/// The images beside one configuration. None replaces a file, since an older configuration may use it.
class ImageCopies {
public:
    explicit ImageCopies(const Path& configuration)
        : m_folder(std::filesystem::absolute(configuration).parent_path()), m_stem(configuration.stem()) {}

    /// Gives the path to write in the configuration.
    std::string add(const std::string& owner, std::string_view key, const Image& image) {
        for (int copy = 1;; ++copy) {
            const std::string name =
                fmt::format("{}-{}-{}{}.fits", m_stem, owner, key, copy > 1 ? fmt::format("-{}", copy) : "");
            const Path file = m_folder / name;
            if (!std::filesystem::exists(std::filesystem::symlink_status(file))) {
                writeFits(m_staged.emplace_back(file, Overwrite::Refuse).path(), image, Overwrite::Refuse);
            } else if (!holds(file, image)) {
                continue;
            }
            return "./" + name;
        }
    }

    void commit() {
        for (StagedFile& file : m_staged) file.commit();
    }

private:
    Path m_folder;
    std::string m_stem;
    std::list<StagedFile> m_staged;
};

LoopSettings settingsToSave(Loop& loop, bool freeze) {
    LoopSettings settings = loop.settings();
    if (!freeze) return settings;
    // These are read with each frame, not into the settings.
    for (const ImageKey key : settings.followed()) {
        if (isLive(key.role)) settings[key].image = nullptr;
    }
    if (const std::optional<CalibrationInForce> now = loop.inForce()) {
        for (const auto& [role, frame] : now->liveFrames) settings[role] = ImageSource::taken(frame);
    }
    return settings;
}

} // namespace

void saveConfiguration(Engine& engine, const Path& file, SaveOptions options) {
    const Engine::Snapshot now = engine.snapshot();
    Configuration configuration{.style = now.style};
    if (now.simulator) {
        configuration.simulator = now.simulator->settings();
        configuration.simulatorStyle = now.simulator->style();
    }
    for (const Engine::Member& member : now.members)
        configuration.loops.push_back(
            {.settings = settingsToSave(*member.loop, options.freeze), .style = member.loop->style()});

    StagedFile staged{file, options.overwrite};
    ImageCopies copies{file};
    const auto nameImage = [&](const std::string& owner, std::string_view key, ImageSource source) {
        if (source.kind == ImageSource::Kind::Stream && !options.freeze) {
            if (!source.newerFrameRefused) return source.text();
            engine.events().add(Severity::Warning, owner,
                                fmt::format("The newest frame of {} is not in force, so {} has a copy of the one that "
                                            "is, and will not follow that stream.",
                                            source.describe(key), file.string()));
        }
        try {
            if (!source.image) source.load(now.folder);
        } catch (const SetupError& absent) {
            throw SetupError{fmt::format("Cannot copy {} of \"{}\". {}", source.describe(key), owner, absent.what())};
        }
        return copies.add(owner, key, *source.image);
    };
    writeFile(staged.path(), toToml(configuration, nameImage), Overwrite::Refuse);
    copies.commit();
    staged.commit();
}

} // namespace kiloloop
