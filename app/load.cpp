#include "app/subcommands.h"
#include "app/terminal.h"
#include "image/fits.h"
#include "mirror/mirror.h"

namespace kiloloop {
namespace {

int load(const CommandLine& line) {
    requireStreamName(line.words()[1]);
    const std::optional<std::size_t> hdu = line.whole("hdu", 0, 1'000'000);
    const FitsImageInfo info =
        inspectFits(CommandLine::pathOf(line.words()[0]), hdu ? std::optional{static_cast<int>(*hdu)} : std::nullopt);
    if (!info.note.empty()) tell(info.note);
    loadImage(StreamFolder::standard(), line.words()[1], readFits<double>(info), line.overwrite());
    return 0;
}

} // namespace

Subcommand loadSubcommand() {
    return {"load",
            {"load FILE STREAM",
             "Publishes a FITS image to a stream, which it creates if it must.",
             2,
             2,
             {{"hdu", "N", "Which HDU, counting from 0 (default: the first image)"},
              {"force", nullptr, "Make anew a stream that does not fit"}}},
            load};
}

} // namespace kiloloop
