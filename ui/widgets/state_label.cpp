#include "ui/widgets/state_label.h"

#include "ui/widgets/theme.h"

namespace kiloloop::ui {

StateLabel stateOf(const LoopSummary& loop, bool live) {
    if (!live) return {"? unknown", colour::kFault};
    if (loop.state == LoopState::Failed) return {"✖ failed", colour::kFault};
    if (loop.state == LoopState::Stopped) return {"■ stopped", colour::kQuiet};
    if (loop.state == LoopState::Waiting) return {"◌ waiting", colour::kWarning};
    if (loop.closed()) return {"● closed", colour::kGood};
    if (loop.job) return {"◐ calibrating", colour::kSeries[0]};
    if (loop.control && loop.control->openedItself) return {"✖ opened itself", colour::kFault};
    if (loop.silentSeconds) return {"◌ no frames", colour::kWarning};
    return loop.control ? StateLabel{"○ open", colour::kText} : StateLabel{"▶ running", colour::kGood};
}

} // namespace kiloloop::ui
