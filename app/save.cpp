#include "app/subcommands.h"
#include "image/fits.h"
#include "stream/stream_images.h"

namespace kiloloop {
namespace {

int save(const CommandLine& line) {
    const Path file = CommandLine::pathOf(line.words()[1]);
    requireWritable(file, line.overwrite());
    const Stream stream{StreamFolder::standard(), line.words()[0], Stream::Access::Look};
    writeFits(file, line.has("all") && stream.layout().ring ? copyRing(stream) : copyNewestFrame(stream).image,
              line.overwrite());
    return 0;
}

} // namespace

Subcommand saveSubcommand() {
    return {"save",
            {"save STREAM FILE",
             "Saves a stream's newest frame as FITS, in its own pixel type.",
             2,
             2,
             {{"all", nullptr, "Save every frame that a ring holds, oldest first"}, CommandLine::kForce}},
            save};
}

} // namespace kiloloop
