#include "ui/widgets/timing_plots.h"

#include "ui/models/qt_text.h"
#include "ui/widgets/theme.h"

namespace kiloloop::ui {

namespace {

/// Room for the usual columns, in round steps. A late frame runs off the top, where it is plain to see.
double topFor(QList<double> totals) {
    if (totals.empty()) return 1;
    std::ranges::sort(totals);
    const double wanted = std::max(std::min(1.3 * totals.back(), 2 * totals[totals.size() * 9 / 10]), 0.1);
    const double decade = std::pow(10, std::floor(std::log10(wanted)));
    return decade * (wanted < 2 * decade ? 2 : wanted < 5 * decade ? 5 : 10);
}

} // namespace

StagePlot::StagePlot() : Plot("seconds before now", "worst frame, µs") {
    layer("main")->setMode(QCPLayer::lmBuffered);
    setToolTip("Each pixel column shows its slowest frame, stage upon stage.");
    addLane(axisRect(), timing_record::kStages + 1, 1, kStageNames.size() - 1);
    showLegend();
}

void StagePlot::addLane(QCPAxisRect* rect, std::size_t firstField, std::size_t firstStage, std::size_t stages) {
    rect->setMarginGroup(QCP::msLeft, m_margins);
    rect->axis(QCPAxis::atBottom)->setRange(-TimingHistory::kSeconds, 0);
    Lane lane{rect, firstField, std::vector<QCPGraph*>(stages)};
    // Each is drawn from 0 up to its running total, so the tallest goes first.
    for (std::size_t i = stages; i-- > 0;) {
        lane.graphs[i] = addLine(colour::kSeries[firstStage + i - 1], {}, rect);
        lane.graphs[i]->setLineStyle(QCPGraph::lsImpulse);
        lane.graphs[i]->setAdaptiveSampling(false);
        lane.graphs[i]->setName(qt(kStageNames[firstStage + i]).replace('_', ' '));
    }
    for (QCPGraph* graph : lane.graphs) {
        if (m_lanes.empty()) graph->addToLegend();
    }
    m_lanes.push_back(lane);
}

void StagePlot::arrangeLanes(const QStringList& devices) {
    for (; m_lanes.size() > 1; m_lanes.pop_back()) {
        for (QCPGraph* graph : m_lanes.back().graphs) removeGraph(graph);
        plotLayout()->remove(m_lanes.back().rect);
    }
    plotLayout()->simplify();
    for (int device = 0; devices.size() > 1 && device < devices.size(); ++device) {
        auto* rect = new QCPAxisRect{this};
        plotLayout()->addElement(plotLayout()->rowCount(), 0, rect);
        plotLayout()->setRowStretchFactor(plotLayout()->rowCount() - 1, 0.35);
        restyle(*rect);
        rect->setMinimumSize(0, 12);
        // The label stands on end, and a lane may be lower than a rank's name and its device are long.
        rect->axis(QCPAxis::atLeft)->setLabel(QString{devices[device]}.replace(':', '\n'));
        rect->axis(QCPAxis::atLeft)->ticker()->setTickCount(1);
        rect->axis(QCPAxis::atBottom)->setTickLabels(false);
        addLane(rect, timing_record::kDevices + device * timing_record::kPerDevice,
                static_cast<std::size_t>(Stage::ToDevice), timing_record::kPerDevice);
    }
}

void StagePlot::present(const std::vector<TimingRecord>& frames, double now, double periodMicroseconds,
                        const QStringList& devices) {
    if (std::exchange(m_devices, devices) != devices) arrangeLanes(devices);
    QList<double> times;
    for (const TimingRecord& frame : frames) times << frame[timing_record::kUnixSeconds] - now;
    QList<double> tops;
    double worst = 0;
    for (const Lane& lane : m_lanes) {
        QList<double> totals(times.size());
        for (std::size_t stage = 0; stage < lane.graphs.size(); ++stage) {
            const std::size_t field = lane.firstField + stage;
            for (int i = 0; i < totals.size(); ++i) totals[i] += field < frames[i].size() ? frames[i][field] : 0;
            lane.graphs[stage]->setData(times, totals, true);
        }
        lane.rect->axis(QCPAxis::atLeft)->setRange(0, tops.emplace_back(topFor(totals)));
        for (const double total : totals) worst = std::max(worst, total);
    }
    clearItems();
    if (periodMicroseconds > 0) {
        const auto above = [&](double value) { return value > tops[0] ? " ↑" : ""; };
        addMark(yAxis, std::min(periodMicroseconds, tops[0]),
                QString::asprintf("frame period %.0f µs%s    worst %.1f µs%s", periodMicroseconds,
                                  above(periodMicroseconds), worst, above(worst)));
    }
    std::exchange(m_tops, tops) == tops ? layer("main")->replot() : redraw();
}

LatencyHistogram::LatencyHistogram() : Plot("latency, µs", "frames") {
    makeLogarithmic(*xAxis);
    makeLogarithmic(*yAxis);
    addLine(colour::kSeries[0])->setLineStyle(QCPGraph::lsImpulse);
}

void LatencyHistogram::present(const std::vector<Histogram::Bin>& bins, const Percentiles& percentiles) {
    QList<double> microseconds;
    QList<double> counts;
    for (const Histogram::Bin& bin : bins) {
        microseconds << std::max(bin.microseconds, 1e-3);
        counts << static_cast<double>(bin.count);
    }
    graph(0)->setData(microseconds, counts, true);
    clearItems();
    if (!bins.empty()) {
        xAxis->setRange(microseconds.front() / 1.5, std::max(microseconds.back() * 1.5, microseconds.front() * 20));
        yAxis->setRange(0.5, 3 * std::ranges::max(counts));
        double along = 0;
        for (const auto& [name, time] : {std::pair{"p50", percentiles.p50},
                                         {"p99", percentiles.p99},
                                         {"p99.9", percentiles.p999},
                                         {"max", percentiles.max}}) {
            addMark(xAxis, time, QString::asprintf("%s %.1f", name, time), std::exchange(along, along + 0.15));
        }
    }
    redraw();
}

} // namespace kiloloop::ui
