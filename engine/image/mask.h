#pragma once

#include "image/image.h"

namespace kiloloop {

/// The weights of a mask: its own values or, for an index map, 0 where it is negative and 1 elsewhere. `name` is for
/// the message where it is neither.
Image maskWeights(Image mask, std::string_view name);

} // namespace kiloloop
