#pragma once

#include "controller/filter.h"
#include "ui/models/loop_image.h"

namespace kiloloop::ui {

/// Works out each mode's controller, from a loop's settings or from what it has learned.
class FiltersInForce {
public:
    explicit FiltersInForce(EngineLink& link) : m_leak(link), m_numerator(link), m_denominator(link) {}

    /// `learned` is the newest slice of its ring of filters, if it has one.
    std::vector<Filter> of(const LoopSummary& loop, std::span<const double> modalGains,
                           std::span<const double> learned);

private:
    LoopImage m_leak;
    LoopImage m_numerator;
    LoopImage m_denominator;
};

} // namespace kiloloop::ui
