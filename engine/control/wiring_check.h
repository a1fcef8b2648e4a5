#pragma once

#include "loop/settings.h"
#include "optics/simulator.h"

namespace kiloloop {

/// Throws if two loops share a name or write one stream, or if any feeds itself, also through links or other loops.
void requireSoundWiring(const StreamFolder& folder, std::span<const LoopSettings> loops,
                        const std::optional<SimulatorSettings>& simulator);

/// Whether the frames of loop `to` come from loop `from`, directly or through others.
bool feeds(const StreamFolder& folder, std::span<const LoopSettings> loops, const std::string& from,
           const LoopSettings& to);

} // namespace kiloloop
