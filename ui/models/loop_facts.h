#pragma once

#include "service/status.h"

#include <QString>

/// What follows from the status, for several panels.
namespace kiloloop::ui {

/// The loop whose output that stream is; null if there is none.
const LoopSummary* writerOf(const EngineStatus& status, const std::string& stream);
/// The mirror that has that stream for a channel; null if there is none.
const LoopSummary* mirrorWithChannel(const EngineStatus& status, const std::string& stream);

/// As it would be typed; empty where it is not set.
QString textOfSetting(const Json& value);
std::string outputOf(const LoopSummary& loop);
/// The name of a sensor's key, which is INPUT.KEY where the loop has several.
std::string sensorKey(const LoopSummary& loop, const std::string& input, std::string_view key);
/// Nothing where it has no stroke, or that is an image.
std::optional<Bounds> strokeBoundsOf(const LoopSummary& loop);
std::optional<double> strokeUsedBy(const LoopSummary& loop);

/// A name for the engine's streams that is the same in every run, as the demo's folder is not.
QString streamsName(const EngineStatus& status);

/// What would be lost with those loops, as a sentence for each thing; empty for nothing.
QString whatEndsWith(std::span<const LoopSummary> loops);

} // namespace kiloloop::ui
