#pragma once

#include "core/error.h"
#include "loop/building/calibration.h"

/// What can be judged of one calibration by itself, both on closing and for a change while closed.
namespace kiloloop {

/// A refusal that is a judgement, and which the operator may therefore override.
class UnsafeChange : public SetupError {
public:
    using SetupError::SetupError;
    ErrorCode code() const override { return ErrorCode::Unsafe; }
};

/// A matrix or modes that may yet be joined by their other half.
class HalfOfBasis : public UnsafeChange {
public:
    using UnsafeChange::UnsafeChange;
};

/// Allows for rounding in a gain, and for a matrix in half precision.
inline constexpr double kGainRounding = 1.001;

double maxGainOf(const LoopSettings& settings);
double largestGain(const Calibration& calibration);
/// Where the loop has no delay, the one for which an integrator is stable up to the default 'max_gain'.
double delayOf(const Calibration& calibration);
/// The first mode whose filter is unstable, with the gain's sign in `signs` and multiplied by `factors`, if any.
std::optional<std::size_t> unstableMode(const Calibration& calibration, const ControllerCalibration& signs,
                                        std::span<const double> factors);

/// These three throw UnsafeChange.
void requirePairedHeaders(const LoopSettings& settings);
void requireReachableOffset(const Calibration& calibration);
void requireReachableSetpoint(const ControllerCalibration& controller);

/// Throws UnsafeChange, with the cause alone, if the calibration is not one to close on.
void requireClosable(const Calibration& calibration);

/// The same for a mirror with channels, which publishes as soon as it starts.
void requireStartable(const Calibration& calibration);
/// A sentence on a dark that seems to be missing; empty if none does.
std::string doubtOfDark(const Calibration& calibration);
/// What is doubtful in closing on it, though allowed; empty if nothing is.
std::string doubtOnClosing(const Calibration& calibration);

} // namespace kiloloop
