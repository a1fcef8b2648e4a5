#include "service/zero_channels.h"
#include "core/error.h"
#include "core/text.h"

#include <list>

namespace kiloloop {

namespace {

std::shared_ptr<Loop> loopClosedOn(const Engine::Snapshot& engine, const std::string& channel) {
    for (const Engine::Member& member : engine.members) {
        if (member.loop->status().openReason == OpenReason::None &&
            engine.folder.resolvedFileOf(member.loop->settings().wiring.output) ==
                engine.folder.resolvedFileOf(channel))
            return member.loop;
    }
    return nullptr;
}

} // namespace

void zeroChannels(Engine& engine, Loop& mirror, const std::string& only) {
    const std::vector<std::string> all = mirror.settings().wiring.inputs;
    if (!only.empty() && std::ranges::count(all, only) == 0) {
        throw SetupError{fmt::format("The mirror has no channel \"{}\".", printable(leadingBytes(only, 80))),
                         fmt::format("It has {}.", fmt::join(all, ", "))};
    }
    const Engine::Snapshot now = engine.snapshot();
    const std::optional<CalibrationInForce> running = mirror.inForce();
    std::vector<std::shared_ptr<Loop>> closed;
    std::list<StreamWriter> writers;
    std::vector<float> zeros;
    for (const std::string& channel : only.empty() ? all : std::vector{only}) {
        if (std::shared_ptr<Loop> loop = loopClosedOn(now, channel)) {
            closed.push_back(std::move(loop));
            continue;
        }
        // The last frame of a channel that has been removed is still on a running mirror.
        if (running) createStream(now.folder, channel, {.frame = running->calibration->output.shape}, mirror.style());
        if (!now.folder.has(channel)) continue;
        writers.emplace_back(now.folder, channel).drive();
        if (running && !writers.back().stream().layout().frameShape().fits(running->calibration->output.shape)) {
            throw Error{
                fmt::format(
                    "Channel \"{}\" has been made anew with another shape, so its last frame cannot be cleared.",
                    channel),
                "Remove that stream first."};
        }
        zeros.resize(std::max(zeros.size(), writers.back().stream().layout().frameShape().elements()));
    }

    mirror.tick(); // It opens the channels that have been made anew.
    mirror.betweenFrames([&] {
        for (StreamWriter& writer : writers)
            writer.publish<float>(std::span{zeros}.first(writer.stream().layout().frameShape().elements()));
    });
    for (const std::shared_ptr<Loop>& loop : closed) loop->zero();
    engine.events().add(Severity::Info, mirror.name(),
                        only.empty() ? "Zeroed every channel." : fmt::format("Zeroed channel \"{}\".", only));
}

} // namespace kiloloop
