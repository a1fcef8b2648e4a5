#include "ui/modes/mode_plots.h"

#include "ui/widgets/theme.h"

namespace kiloloop::ui {

PerModePlot::PerModePlot(const QString& label, const std::function<void(int)>& chosen) : Plot("mode", label) {
    setToolTip("Click to choose a mode.");
    connect(this, &Plot::mousePress, this,
            [=, this](QMouseEvent* event) { chosen(qRound(xAxis->pixelToCoord(event->position().x()))); });
}

void PerModePlot::finish(qsizetype modes, int chosen) {
    xAxis->setRange(-1, static_cast<double>(modes));
    addMark(xAxis, chosen, QString::number(chosen), 0.85);
    redraw();
}

ResidualPlot::ResidualPlot(const std::function<void(int)>& chosen) : PerModePlot("rms", chosen) {
    makeLogarithmic(*yAxis);
    addLine(colour::kSeries[1], "open loop")->setLineStyle(QCPGraph::lsStepCenter);
    addLine(colour::kSeries[0], "residual")->setLineStyle(QCPGraph::lsStepCenter);
    showLegend();
}

void ResidualPlot::present(const ModeHistory::View& view, int mode) {
    graph(0)->setData(indices(view.openRms.size()), view.openRms, true);
    graph(1)->setData(indices(view.rms.size()), view.rms, true);
    fitLogarithmic(*yAxis, 1e4);
    clearItems();
    finish(view.rms.size(), mode);
}

GainPlot::GainPlot(const std::function<void(int)>& chosen) : PerModePlot("gain", chosen) {
    addLine(colour::kSeries[2])->setLineStyle(QCPGraph::lsStepCenter);
}

void GainPlot::present(std::span<const Filter> filters, const PlantModel& plant, int mode) {
    QList<double> gains;
    bool integrators = true;
    for (const Filter& filter : filters) {
        gains << filter.numerator[0];
        integrators =
            integrators && std::all_of(filter.numerator.begin() + 1, filter.numerator.end(), std::logical_not{});
    }
    graph(0)->setData(indices(gains.size()), gains, true);
    yAxis->setLabel(integrators ? "gain" : "first tap");
    const double limit = stabilityLimit(plant.delay) / plant.opticalGain;
    clearItems();
    if (integrators) addMark(yAxis, limit, QString::asprintf("limit %.2f", limit), 0.05);
    const auto [lowest, highest] = std::ranges::minmax(gains + QList<double>{0, integrators ? limit : 1});
    yAxis->setRange(lowest, 1.1 * highest);
    finish(std::ssize(filters), mode);
}

SpectrumPlot::SpectrumPlot(Shows shows)
    : Plot("Hz", shows == Shows::Power ? "power / Hz" : "closed / open"), m_shows(shows) {
    makeLogarithmic(*xAxis);
    makeLogarithmic(*yAxis);
    const bool power = shows == Shows::Power;
    addLine(colour::kSeries[1], power ? "last open" : "measured");
    addLine(colour::kSeries[3], "estimated");
    addLine(power ? colour::kSeries[0] : colour::kText, power ? "closed" : "predicted");
    showLegend();
    setToolTip("The open loop is measured whenever the loop is really open. While it is closed, that is estimated from "
               "the residuals and the commands.");
}

void SpectrumPlot::present(const ModeHistory::View& view, const Filter* filter, const PlantModel& plant,
                           double rateHz) {
    const auto draw = [&](int curve, qsizetype bins, const std::function<double(int bin, double cycles)>& value) {
        graph(curve)->data()->clear();
        for (int bin = 1; bin < bins; ++bin) {
            const double cycles = bin / double{ModeHistory::kSegment};
            if (const double y = value(bin, cycles); y > 0 && std::isfinite(y))
                graph(curve)->addData(cycles * rateHz, y);
        }
    };
    for (int curve = 0; const QList<double>& power : {view.open, view.estimated, view.closed}) {
        if (m_shows == Shows::Power)
            draw(curve, power.size(), [&](int bin, double /*cycles*/) { return power[bin] / rateHz; });
        else
            draw(curve, std::min(power.size(), view.closed.size()),
                 [&](int bin, double /*cycles*/) { return view.closed[bin] / power[bin]; });
        ++curve;
    }
    clearItems();
    if (m_shows == Shows::Rejection) {
        draw(2, filter != nullptr ? ModeHistory::kSegment / 2 + 1 : 0,
             [&](int /*bin*/, double cycles) { return filter->rejection(plant, cycles); });
        if (filter != nullptr && !filter->isStableOn(plant)) addMark(yAxis, 1, "this mode is UNSTABLE");
    }
    xAxis->setRange(rateHz / ModeHistory::kSegment, rateHz / 2);
    fitLogarithmic(*yAxis, 1e8);
    redraw();
}

} // namespace kiloloop::ui
