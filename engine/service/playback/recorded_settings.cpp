#include "service/playback/recorded_settings.h"

#include "config/configuration.h"
#include "core/error.h"
#include "core/text.h"
#include "image/fits_file.h"

namespace kiloloop {

LoopSettings readRecordedSettings(const Path& file) {
    const Configuration configuration = Configuration::readRecorded(file);
    if (configuration.loops.empty()) throw SetupError{fmt::format("{} has no loop.", file.string())};
    LoopSettings settings = configuration.loops.front().settings;
    if (const ImageSource& matrix = settings[Role::Matrix];
        matrix && !settings.delay && std::filesystem::exists(matrix.where))
        settings.delay = settings.delayWith(Provenance::read(FitsFile::open(matrix.where)));
    return settings;
}

} // namespace kiloloop
