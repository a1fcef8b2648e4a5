#include "service/wiring_check.h"

#include "core/error.h"
#include "core/text.h"

#include <algorithm>
#include <map>
#include <set>

namespace kiloloop {
namespace {

void requireSingleWriters(const StreamFolder& folder, std::span<const LoopSettings> loops,
                          const std::optional<SimulatorSettings>& simulator, std::span<const CameraSettings> cameras) {
    std::map<Path, std::string> writers;
    const auto claim = [&](const std::string& stream, const std::string& writer) {
        const auto [place, free] = writers.emplace(folder.resolvedFileOf(stream), writer);
        if (free) return;
        throw SetupError{
            fmt::format("Stream \"{}\" would have two writers: {}, and {}.", stream, place->second, writer),
            "Rename one of them. On a mirror with 'channels', each loop needs its own."};
    };
    if (simulator) {
        std::vector<std::string> streams = simulator->streams();
        for (const std::string& corrector : simulator->correctors()) {
            if (std::erase(streams, corrector) > 1)
                throw SetupError{"The simulator's 'mirror', 'tilt_mirror' and 'focus' need a stream each."};
        }
        for (const std::string& stream : streams) claim(stream, "the simulator");
    }
    for (const CameraSettings& camera : cameras)
        claim(camera.stream, fmt::format("camera \"{}\"", printable(camera.id)));
    for (const LoopSettings& loop : loops) {
        const Wiring& wiring = loop.wiring;
        claim(wiring.output, fmt::format("the 'output' of loop \"{}\"", wiring.name));
        if (!wiring.volts.empty()) claim(wiring.volts, fmt::format("the 'volts' of loop \"{}\"", wiring.name));
        for (const std::string& ring : loop.ringNames())
            claim(ring, fmt::format("the telemetry of loop \"{}\"", wiring.name));
    }
}

/// Under two names, one stream would be added twice.
void requireDistinctChannels(const StreamFolder& folder, const Wiring& wiring) {
    std::set<Path> files;
    for (const std::string& channel : wiring.inputs) {
        if (files.insert(folder.resolvedFileOf(channel)).second) continue;
        throw SetupError{fmt::format("In loop \"{}\", \"{}\" is another name for one of the other 'channels'.",
                                     wiring.name, channel),
                         "Remove it."};
    }
}

void requireNoCircle(const StreamFolder& folder, std::span<const LoopSettings> loops) {
    std::map<Path, const LoopSettings*> writerOf;
    for (const LoopSettings& loop : loops) {
        for (const std::string& stream : loop.writtenStreams()) writerOf[folder.resolvedFileOf(stream)] = &loop;
    }
    for (const LoopSettings& loop : loops) {
        const auto refuseIfItself = [&](const LoopSettings* writer, const std::string& stream) {
            if (writer != &loop) return;
            throw SetupError{
                fmt::format("Loop \"{}\" would feed itself through stream \"{}\".", loop.wiring.name, stream),
                "Give it an output that is not among its inputs."};
        };
        for (const ImageKey key : loop.followed())
            refuseIfItself(writerOf[folder.resolvedFileOf(loop[key].where)], loop[key].where);
        for (const SensorSettings& sensor : loop.sensors) {
            if (sensor.flux == Flux::Given)
                refuseIfItself(writerOf[folder.resolvedFileOf(sensor.fluxStream)], sensor.fluxStream);
        }
        std::vector<const LoopSettings*> upstream{&loop};
        for (std::size_t next = 0; next < upstream.size(); ++next) {
            for (const std::string& input : upstream[next]->wiring.inputs) {
                const LoopSettings* writer = writerOf[folder.resolvedFileOf(input)];
                refuseIfItself(writer, input);
                if (writer != nullptr && std::ranges::count(upstream, writer) == 0) upstream.push_back(writer);
            }
        }
    }
}

} // namespace

void requireSoundWiring(const StreamFolder& folder, std::span<const LoopSettings> loops,
                        const std::optional<SimulatorSettings>& simulator, std::span<const CameraSettings> cameras) {
    std::set<std::string> names;
    for (const LoopSettings& loop : loops) {
        if (loop.wiring.stages().sumsChannels()) requireDistinctChannels(folder, loop.wiring);
        if (names.insert(loop.wiring.name).second) continue;
        throw SetupError{fmt::format("There would be two loops named \"{}\".", loop.wiring.name),
                         "Rename one, or remove it first."};
    }
    requireSingleWriters(folder, loops, simulator, cameras);
    requireNoCircle(folder, loops);
}

void requireLeader(std::span<const LoopSettings> loops, const LoopSettings& follower) {
    std::string name = follower.follows.value_or("");
    for (std::size_t step = 0; step <= loops.size() && !name.empty(); ++step) {
        if (name == follower.wiring.name) throw SetupError{"Through 'follows', the loop would follow itself."};
        const auto leader = std::ranges::find(loops, name, [](const LoopSettings& loop) { return loop.wiring.name; });
        if (leader == loops.end() || !leader->wiring.stages().controller) {
            throw SetupError{fmt::format("'follows' leads to \"{}\", but there is no such control loop.", name),
                             "Add that first, or correct the name."};
        }
        name = leader->follows.value_or("");
    }
}

} // namespace kiloloop
