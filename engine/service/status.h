#pragma once

#include "service/engine.h"

/// What the engine tells its clients, as docs/commands.md describes it.
namespace kiloloop {

QJsonObject statusOf(const Engine& engine);
QJsonObject toJson(const Percentiles& percentiles);
QJsonObject toJson(const Event& event);
Event eventFromJson(const QJsonObject& object);

/// A line for each loop, and one for the simulator.
std::vector<std::string> statusLines(const QJsonObject& status);

} // namespace kiloloop
