#pragma once

#include "core/anywhere.h"

#include <cstddef>
#include <cstdint>

struct CUstream_st;

namespace kiloloop {

/// The bench's centroids as anyone would first write them: one subaperture at a time, from 16-bit pixels.
struct PlainCentroids {
    static constexpr int kPitch = 6;
    static constexpr int kThreshold = 50;

    KILOLOOP_ANYWHERE int count() const { return cameras * across * across; }

    /// `frames` has one camera after another. So has `slopes`, each with x above y.
    template <typename Real>
    KILOLOOP_ANYWHERE void find(int index, const std::uint16_t* frames, Real* slopes) const {
        const int each = across * across;
        const int width = across * kPitch;
        const std::uint16_t* window =
            frames + static_cast<std::ptrdiff_t>(index / across * width + index % across) * kPitch;
        constexpr Real kCentre = (kPitch - 1) / Real{2};
        Real light = 0;
        Real momentX = 0;
        Real momentY = 0;
        for (int y = 0; y < kPitch; ++y) {
            for (int x = 0; x < kPitch; ++x) {
                const int pixel = window[y * width + x];
                const auto above = static_cast<Real>(pixel > kThreshold ? pixel - kThreshold : 0);
                light += above;
                momentX += above * (static_cast<Real>(x) - kCentre);
                momentY += above * (static_cast<Real>(y) - kCentre);
            }
        }
        Real* slope = slopes + index / each * each + index;
        slope[0] = momentX / light;
        slope[each] = momentY / light;
    }

    /// Queues a kernel with a thread for each subaperture.
    void launch(const std::uint16_t* frames, float* slopes, CUstream_st* queue) const;

    int across = 0;
    int cameras = 1;
};

} // namespace kiloloop
