#pragma once

#include "jobs/bench/bench.h"

/// What every kind of bench says of its times and its devices.
namespace kiloloop {

/// Exact, where a Histogram would round.
Percentiles percentilesOf(const std::vector<double>& microseconds);
double quantileOf(std::vector<double> microseconds, double share);

/// The devices that a request means: the CPU, a GPU, or both.
std::vector<DeviceId> benchDevices(const BenchRequest& request);
std::string describeHardware(std::span<const DeviceId> devices, unsigned threads);

} // namespace kiloloop
