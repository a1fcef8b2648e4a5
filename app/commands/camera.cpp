#include "camera/camera.h"
#include "app/subcommands.h"
#include "app/terminal.h"
#include "core/text.h"

namespace kiloloop {
namespace {

int publishCamera(const CommandLine& line) {
    CameraSettings settings{line.words()[0], line.words()[1]};
    requireStreamName(settings.stream);
    for (const std::string& assignment : line.texts("set")) {
        const std::size_t equals = assignment.find('=');
        if (equals == std::string::npos)
            line.refuse(fmt::format("--set takes FEATURE=VALUE, not \"{}\".", printable(assignment)));
        settings.features.emplace_back(trimmed(assignment.substr(0, equals)), trimmed(assignment.substr(equals + 1)));
    }
    const std::atomic<bool>& interrupted = catchInterrupts();
    const Duration longest = line.lifetime();
    EventLog events{tellEvent};
    const Camera camera{StreamFolder::standard(), {}, settings, events};
    pollUntil([&] { return interrupted.load(); }, longest, 10ms);
    const CameraStatus status = camera.status();
    printLine(fmt::format("Published {} frames; {} were lost.", status.frames, status.lost));
    if (status.frames == 0 && !status.connected) throw Error{status.detail};
    return 0;
}

} // namespace

Subcommand cameraSubcommand() {
    return {"camera",
            "Publishes a GigE Vision or USB3 Vision camera to a stream, until it is interrupted.\nIt waits for a "
            "camera that is not there, or has gone.",
            {{"ID", "The camera's ID or address, as arv-tool-0.8 lists it"}, {"STREAM", "The stream to write"}},
            {{"set", "FEATURE=VALUE", "Set a GenICam feature; give it once for each, in order"}, CommandLine::kSeconds},
            publishCamera};
}

} // namespace kiloloop
