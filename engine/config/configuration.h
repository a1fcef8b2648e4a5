#pragma once

#include "camera/camera_device.h"
#include "config/json.h"
#include "loop/settings.h"
#include "simulator/simulator.h"

namespace kiloloop {

struct Configuration {
    static constexpr std::size_t kMaxBytes = std::size_t{1} << 20;
    static constexpr std::size_t kMaxLoops = 64;
    static constexpr std::size_t kMaxCameras = 16;

    struct Entry {
        LoopSettings settings;
        /// Allowed only for the simulator's mirror.
        bool closed = false;
        /// Where it is not the file's.
        std::optional<StreamStyle> style;
    };

    /// Checks every key, and reads no image. Each message names the file and the line.
    /// `style` holds for what it leaves unsaid.
    static Configuration read(const Path& file, const StreamStyle& style = {});
    static Configuration parse(std::string_view toml, const Path& file, const StreamStyle& style = {});
    /// One of a recording, whose devices this host need not have.
    static Configuration readRecorded(const Path& file);
    /// From one loop's keys, with paths relative to `base`.
    static Configuration ofLoop(const Json& keys, const Path& base, const StreamStyle& style = {});

    StreamStyle style;
    std::optional<SimulatorSettings> simulator;
    std::vector<Entry> loops;
    /// Where it is not the file's.
    std::optional<StreamStyle> simulatorStyle;
    std::vector<CameraSettings> cameras;
};

/// Gives the text to write for an image.
using ImageNamer = std::function<std::string(const std::string& owner, std::string_view key, const ImageSource&)>;
std::string toToml(const Configuration& configuration, const ImageNamer& nameImage);

} // namespace kiloloop
