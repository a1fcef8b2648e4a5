#pragma once

#include "core/error.h"
#include "loop/building/calibration.h"
#include "loop/loop_context.h"

/// The one place that decides whether a change may reach a closed loop, whoever asks for it.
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

/// On whose word a change is made. `Attaching` is for a loop that takes its streams as it finds them.
enum class Authority : std::uint8_t { Operator, Forced, Take, Streams, Attaching };

/// By how much a new basis multiplies each mode's gain.
using GainFactors = std::vector<double>;

/// Any thread. The loop that is changed may be the closed one, or one that its frames or commands pass through.
class ChangePolicy {
public:
    explicit ChangePolicy(const LoopShared& loop) : m_loop(loop) {}

    /// Whether such a change must be judged now, which is when a closed loop depends on this one.
    [[nodiscard]] bool applies(Authority authority) const;
    /// Throws UnsafeChange if the change could throw that loop's mirror about. Comparing two matrices is slow, so it
    /// gives what it found, to be passed as `known` if the change is judged again with other tuning.
    GainFactors judge(const Calibration& before, const Calibration& after, Authority authority,
                      const std::optional<GainFactors>& known = {}) const;
    /// Throws if a closed loop depends on this one, so that no dark or reference can be taken.
    void requireOpenPath() const;

private:
    std::string closedLoop() const;

    const LoopShared& m_loop;
};

/// Throws UnsafeChange, with the cause alone, if the calibration is not one to close on.
void requireClosable(const Calibration& calibration);

/// The same for a mirror with channels, which publishes as soon as it starts.
void requireStartable(const Calibration& calibration);
/// A sentence on a dark that seems to be missing; empty if none does.
std::string doubtOfDark(const Calibration& calibration);
/// What is doubtful in closing on it, though allowed; empty if nothing is.
std::string doubtOnClosing(const Calibration& calibration);

} // namespace kiloloop
