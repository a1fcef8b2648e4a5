#pragma once

#include "mvm/host_product.h"

namespace kiloloop {

/// From spots to a result: the host finds the centroids, and `make` puts the product of `spec` with them on devices.
std::unique_ptr<Reconstructor> makeSlopeReconstructor(std::unique_ptr<Reconstructor> centroider, const MvmSpec& spec,
                                                      const ReconstructorFactory& make);

} // namespace kiloloop
