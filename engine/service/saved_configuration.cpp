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

/// The modal gains are applied to a numerator that is loaded, and so must not be in one that is saved.
void keepLearnedFilters(LoopSettings& settings, const FilterBank& learned) {
    Image numerators = learned.numerators();
    Image denominators = learned.denominators();
    const Image* factors = settings.image(Role::ModalGains);
    for (std::size_t i = 0; factors != nullptr && i < numerators.values.size(); ++i) {
        if (const float factor = factors->values[i / learned.taps()]; factor != 0) numerators.values[i] /= factor;
    }
    numerators.header = denominators.header = Provenance::of("learned");
    numerators.header.basisId = denominators.header.basisId = settings.image(Role::Matrix)->header.basisId;
    settings[Role::Numerator] = ImageSource::taken(std::move(numerators));
    settings[Role::Denominator] = ImageSource::taken(std::move(denominators));
    settings.numerator = settings.denominator = {};
}

LoopSettings settingsToSave(Loop& loop, bool freeze) {
    LoopSettings settings = loop.settings();
    if (settings.tuning != Tuning::Off) {
        const std::optional<CalibrationInForce> now = loop.inForce();
        if (now && now->learned) keepLearnedFilters(settings = now->calibration->settings, *now->learned);
    }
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

Configuration configurationOf(Engine& engine, bool freeze) {
    const Engine::Snapshot now = engine.snapshot();
    Configuration configuration{.style = now.style};
    if (now.simulator) {
        configuration.simulator = now.simulator->settings();
        configuration.simulatorStyle = now.simulator->style();
    }
    for (const std::shared_ptr<Camera>& camera : now.cameras) configuration.cameras.push_back(camera->settings());
    for (const Engine::Member& member : now.members)
        configuration.loops.push_back(
            {.settings = settingsToSave(*member.loop, freeze), .style = member.loop->style()});
    return configuration;
}

void SavedFiles::addImage(const Path& file, const Image& image) {
    writeFits(m_staged.emplace_back(file, m_options.overwrite).path(), image, Overwrite::Refuse);
    m_names[&image] = "./" + file.filename().string();
}

void SavedFiles::addText(const Path& file, std::string_view text) {
    writeFile(m_staged.emplace_back(file, m_options.overwrite).path(), text, Overwrite::Refuse);
}

std::string SavedFiles::copyOf(const Path& configuration, const std::string& owner, std::string_view key,
                               const Image& image) {
    for (int copy = 1;; ++copy) {
        const std::string name = fmt::format("{}-{}-{}{}.fits", configuration.stem().string(), owner, key,
                                             copy > 1 ? fmt::format("-{}", copy) : "");
        const Path file = std::filesystem::absolute(configuration).parent_path() / name;
        if (!std::filesystem::exists(std::filesystem::symlink_status(file))) {
            writeFits(m_staged.emplace_back(file, Overwrite::Refuse).path(), image, Overwrite::Refuse);
        } else if (!holds(file, image)) {
            continue;
        }
        return "./" + name;
    }
}

void SavedFiles::addConfiguration(const Path& file, const Configuration& configuration) {
    requireWritable(file, m_options.overwrite);
    const auto nameImage = [&](const std::string& owner, std::string_view key, ImageSource source) {
        if (source.kind == ImageSource::Kind::Stream && !m_options.freeze) {
            if (!source.newerFrameRefused) return source.text();
            m_engine.events().add(Severity::Warning, owner,
                                  fmt::format("The newest frame of {} is not in force, so {} has a copy of the one "
                                              "that is, and will not follow that stream.",
                                              source.describe(key), file.string()));
        }
        if (const auto known = m_names.find(source.image.get()); known != m_names.end()) return known->second;
        if (source.image) return m_names[source.image.get()] = copyOf(file, owner, key, *source.image);
        try {
            source.load(m_engine.snapshot().folder);
        } catch (const SetupError& absent) {
            throw SetupError{fmt::format("Cannot copy {} of \"{}\". {}", source.describe(key), owner, absent.what())};
        }
        return copyOf(file, owner, key, *source.image);
    };
    addText(file, toToml(configuration, nameImage));
}

void SavedFiles::commit() {
    for (StagedFile& file : m_staged) file.commit();
}

void saveConfiguration(Engine& engine, const Path& file, SaveOptions options) {
    SavedFiles files{engine, options};
    files.addConfiguration(file, configurationOf(engine, options.freeze));
    files.commit();
    for (const Engine::Member& member : engine.snapshot().members) member.loop->setUnsaved(false);
}

} // namespace kiloloop
