#pragma once

#include "loop/changes/calibration_checks.h"
#include "loop/loop_context.h"

/// The one place that decides whether a change may reach a closed loop, whoever asks for it.
namespace kiloloop {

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

} // namespace kiloloop
