#include "app/calibration_options.h"
#include "app/subcommands.h"
#include "app/terminal.h"
#include "calibration/measuring/sensor_reader.h"
#include "image/fits.h"
#include "stream/stream_images.h"

namespace kiloloop {
namespace {

int save(const CommandLine& line) {
    const Path file = CommandLine::pathOf(line.words()[1]);
    requireFitsWritable(file, line.overwrite());
    if (const std::optional<std::size_t> frames = line.whole("average", 1, 1'000'000)) {
        const Progress progress = terminalProgress();
        const StreamFolder folder = StreamFolder::standard();
        const CameraSpec camera = CameraSpec::ofStream(folder, line.words()[0], line.slicing(), calibrationFrom(line));
        writeFits(file, SensorReader{folder, {&camera, 1}, progress}.average(*frames), line.overwrite());
        return 0;
    }
    for (const CommandLine::Option& option : withCalibrationOptions({})) {
        if (line.has(option.name)) line.refuse(std::string{"--"} + option.name + " needs --average.");
    }
    const auto look = [&](Slicing slicing) {
        return Stream{StreamFolder::standard(), line.words()[0], Stream::Access::Look, slicing};
    };
    // Once a ring has been filled, its slices in their order are all of the stream, so nothing is lost by the guess.
    const Stream asRing = look(Slicing::Ring);
    const bool filled = asRing.count() >= asRing.layout().depth && asRing.header().cnt1 < asRing.layout().depth;
    const Stream stream = look(line.has("all") && filled ? Slicing::Ring : line.slicing());
    writeFits(file, line.has("all") && stream.layout().ring ? copyRing(stream) : copyNewestFrame(stream).image,
              line.overwrite());
    return 0;
}

} // namespace

Subcommand saveSubcommand() {
    return {"save",
            "Saves a stream's newest frame as FITS, in its own pixel type.",
            {{"STREAM", "The stream to read"}, {"FILE", "Where to save it"}},
            withCalibrationOptions({{"all", nullptr, "Save every frame that a ring holds, oldest first"},
                                    CommandLine::kForce,
                                    CommandLine::kRing,
                                    {"average", "N", "Save the mean of the coming frames, as a dark or a reference"}}),
            save};
}

} // namespace kiloloop
