#pragma once

#include <span>
#include <string>

namespace kiloloop {

/// Ends a measurement on a camera of which much of the light falls on pixels that are full.
class SaturationCheck {
public:
    /// For a frame as the camera gave it. Pixels of weight 0 are left out. `noisy` is for a camera with noise,
    /// in which pixels that stay at one highest value must be clipped there.
    void requireUnsaturated(std::span<const float> raw, std::span<const float> weights, bool noisy,
                            const std::string& stream);

private:
    float m_lastHighest = 0;
};

} // namespace kiloloop
