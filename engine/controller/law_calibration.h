#pragma once

#include "controller/filter_bank.h"
#include <array>
#include <memory>
#include <optional>
#include <string_view>
#include <tuple>

namespace kiloloop {

enum class Tuning : std::uint8_t { Off, Gains, Predict };
inline constexpr std::array<std::string_view, 3> kTuningNames{"off", "gains", "predict"};

/// How each mode's next command follows from the past. It never changes.
struct LawCalibration {
    /// The past values of a mode from which its next are predicted.
    static constexpr std::size_t kPredictorTaps = 25;
    /// Learning allows for a true delay that is this far from `delay`, in frames.
    static constexpr double kDelayDoubt = 0.6;
    static constexpr double kMaxTunedDelay = 50;

    std::size_t modes() const noexcept { return gains.size(); }
    Filter integrator(std::size_t mode) const { return Filter::integrator(gains[mode], leaks[mode]); }
    /// The given filters, if they are in force. With tuning they are only the first to be tried.
    const FilterBank* fixedFilters() const noexcept { return tuning == Tuning::Off ? filters.get() : nullptr; }
    /// The most that a learned filter can have.
    std::size_t learnedTaps() const noexcept {
        const std::size_t ofPredictor = kPredictorTaps + FractionalDelay{delay.value_or(0) + kDelayDoubt}.whole + 1;
        return std::max({tuning == Tuning::Predict ? ofPredictor : 2, filters ? filters->taps() : 0});
    }
    bool operator==(const LawCalibration& other) const noexcept {
        return std::tie(gains, leaks, delay, tuning, maxGain) ==
                   std::tie(other.gains, other.leaks, other.delay, other.tuning, other.maxGain) &&
               (filters && other.filters ? *filters == *other.filters : filters == other.filters);
    }

    /// Of the integrator. A mode with no gain is not driven, and never tuned.
    std::vector<float> gains;
    std::vector<double> leaks;
    /// Null for the integrator.
    std::shared_ptr<const FilterBank> filters;
    /// In frames.
    std::optional<double> delay;
    Tuning tuning = Tuning::Off;
    /// On learned gains, where the operator has given one.
    std::optional<double> maxGain;
};

} // namespace kiloloop
