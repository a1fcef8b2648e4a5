#pragma once

#include "support/site.h"

#include <mutex>
#include <thread>

namespace kiloloop::test {

/// A camera on stream "in" that runs freely, on a thread of its own, and answers the mirror on stream "out".
class LiveBench {
public:
    struct Optics {
        Shape sensor{12, 12};
        Shape mirror{4, 4};
        PixelType type = PixelType::F32;
        /// A stack with an image of the sensor for each cell. Where it is empty, it is drawn at random.
        Values response;
        /// The frame of a flat mirror, and the bias under it; either may be empty.
        Values light;
        Values bias;
        /// Element j is the share of a command that shows j + 1 frames after the one that it was made from.
        std::vector<double> impulse{0, 1};
        Values aberration;
        float noise = 0.01F;
        /// More noise on the first pixel alone, as an unlit lenslet has.
        float flicker = 0;
        /// On the light and the response alike.
        float brightness = 1;
        /// The signal goes as the hyperbolic tangent of its ratio to this.
        float saturation = 1e9F;
        float fullWell = HUGE_VALF;
        /// Counts down frames in which the mirror takes no new command.
        unsigned stalledFrames = 0;
    };

    LiveBench(Site& site, Optics optics);

    /// Every frame that is published afterwards shows it.
    void change(const std::function<void(Optics&)>& edit);
    const Values& response() const { return m_optics.response; }
    /// The furthest that each cell has been from 0.
    Values furthest();

private:
    Values expose(const Stream& mirror);

    std::mutex m_mutex;
    Optics m_optics;
    std::deque<Values> m_commands;
    Values m_furthest;
    std::uint64_t m_draws = 0;
    std::jthread m_thread;
};

} // namespace kiloloop::test
