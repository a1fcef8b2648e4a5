#pragma once

#include "config/key_value.h"
#include "simulator/simulator.h"

namespace kiloloop {

/// Throws for a key that [simulator] does not have, and for a wrong value.
void setSimulatorKey(SimulatorSettings& simulator, std::string_view key, const KeyValue& value);
/// The same for a simulator that is running, of which only the weather can change.
void setWeatherKey(Weather& weather, std::string_view key, const KeyValue& value);

/// Every key but 'response', with its value; null where it is not set.
std::vector<std::pair<std::string, Json>> simulatorKeys(const SimulatorSettings& simulator);

} // namespace kiloloop
