#pragma once

#include "service/status.h"

#include <QColor>

namespace kiloloop::ui {

struct StateLabel {
    /// By word and shape, as well as colour.
    QString text;
    QColor colour;
};
StateLabel stateOf(const LoopSummary& loop, bool live);

} // namespace kiloloop::ui
