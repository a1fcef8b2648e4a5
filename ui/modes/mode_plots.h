#pragma once

#include "controller/filter.h"
#include "ui/modes/mode_history.h"
#include "ui/widgets/plot.h"

namespace kiloloop::ui {

/// A value for each mode. A click chooses one.
class PerModePlot : public Plot {
public:
    PerModePlot(const QString& label, const std::function<void(int mode)>& chosen);

protected:
    void finish(qsizetype modes, int chosen);
};

class ResidualPlot : public PerModePlot {
public:
    explicit ResidualPlot(const std::function<void(int mode)>& chosen);
    void present(const ModeHistory::View& view, int mode);
};

/// The first tap of each mode's filter, which for an integrator is its gain.
class GainPlot : public PerModePlot {
public:
    explicit GainPlot(const std::function<void(int mode)>& chosen);
    void present(std::span<const Filter> filters, const PlantModel& plant, int mode);
};

/// One mode's spectra, or their ratios.
class SpectrumPlot : public Plot {
public:
    enum class Shows : std::uint8_t { Rejection, Power };

    explicit SpectrumPlot(Shows shows);
    /// `filter` may be null.
    void present(const ModeHistory::View& view, const Filter* filter, const PlantModel& plant, double rateHz);

private:
    Shows m_shows;
};

} // namespace kiloloop::ui
