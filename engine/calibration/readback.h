#pragma once

#include "calibration/inverting/inversion.h"
#include "calibration/measuring/response.h"

namespace kiloloop {

/// One mode, poked on the mirror and read back through the new matrix.
struct Readback {
    std::size_t mode = 0;
    /// What came back, over what the response and the matrix predict: 1 is right.
    double gain = 0;
    /// The rms of the rest of the coefficients' departure from that, over the same.
    double crosstalk = 0;
};

/// Tries the first modes, and some up to the last that the sensor sees. Throws if they do not come back.
std::vector<Readback> readBack(PokingBench& bench, const Response& response, const Inverse& inverse,
                               const Progress& progress);

} // namespace kiloloop
