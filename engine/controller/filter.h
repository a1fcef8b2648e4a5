#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace kiloloop {

/// A delay of any number of frames, as the weights of the two whole ones around it.
struct FractionalDelay {
    explicit FractionalDelay(double frames)
        : whole(static_cast<std::size_t>(frames)), part(static_cast<float>(frames - static_cast<double>(whole))) {}

    /// Of the values `whole` and `whole + 1` frames ago.
    float mix(float newer, float older) const noexcept { return newer + part * (older - newer); }

    std::size_t whole;
    float part;
};

/// What a controller's commands do to its measurements.
struct PlantModel {
    /// With less, the modes hardly answer the mirror, or answer with another sign or delay.
    static constexpr double kMinOpticalGain = 0.15;

    double opticalGain = 1;
    double delay = 2;
};

/// The gain below which an integrator is stable, with that delay in frames and an optical gain of 1.
double stabilityLimit(double delay);

/// One mode's controller: c = -lfilter(numerator, denominator, m), with a denominator that begins with 1.
struct Filter {
    static constexpr std::size_t kMaxTaps = 128;

    static Filter integrator(double gain, double leak) { return {{gain}, {1, leak - 1}}; }

    /// Multiplies it by `factor`, and divides both lists by the first of the denominator.
    void normalize(double factor);

    /// Whether the loop that it closes on that plant has no pole outside the unit circle.
    [[nodiscard]] bool isStableOn(const PlantModel& plant) const;
    /// The factor by which closing that loop changes the residual's power at that frequency.
    double rejection(const PlantModel& plant, double cyclesPerFrame) const;
    bool operator==(const Filter&) const = default;

    std::vector<double> numerator;
    std::vector<double> denominator;
};

} // namespace kiloloop
