#pragma once

#include "jobs/bench/bench.h"

#include <cmath>

namespace kiloloop {

/// The least time that a device could need for a frame, from rates that are measured when it is made.
class Floor {
public:
    Floor(DeviceId device, unsigned threads, double largestBytes);

    double microseconds(const BenchShape& shape, Precision precision) const;

private:
    double m_roundTripSeconds = 0;
    /// What can be held near the arithmetic. The rates are in bytes a second.
    double m_cacheBytes = 0;
    double m_cacheRate = HUGE_VAL;
    double m_memoryRate = HUGE_VAL;
    double m_busRate = HUGE_VAL;
};

double matrixBytes(const BenchShape& shape, Precision precision);

} // namespace kiloloop
