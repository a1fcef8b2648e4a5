#pragma once

#include "app/command_line.h"
#include "loop/settings.h"

namespace kiloloop {

/// Those options, then the ones that calibrate a sensor's frames as a loop's keys of the same names do.
inline std::vector<CommandLine::Option> withCalibrationOptions(std::vector<CommandLine::Option> options) {
    options.insert(options.end(), {{"dark", "F", "Subtract this: an image file or stream:NAME"},
                                   {"mask", "F", "As a loop's 'mask'; pixels that are 0 in it are left out"},
                                   {"pixel-gain", "F", "Multiply by this"},
                                   {"normalize", nullptr, "Divide each frame by its flux"}});
    return options;
}

inline LoopSettings calibrationFrom(const CommandLine& line) {
    LoopSettings calibration;
    calibration.sensor().flux = line.has("normalize") ? Flux::Summed : Flux::None;
    for (const auto& [option, role] :
         {std::pair{"dark", Role::Dark}, {"mask", Role::Mask}, {"pixel-gain", Role::PixelGain}}) {
        calibration[role] = line.image(option);
    }
    return calibration;
}

} // namespace kiloloop
