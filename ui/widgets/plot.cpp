#include "ui/widgets/plot.h"

#include "ui/widgets/theme.h"

namespace kiloloop::ui {
namespace {

QFont smallFont() {
    QFont font;
    font.setPointSize(8);
    return font;
}

/// Powers of ten alone can leave an axis of under three decades with a single label.
class ThirdsAxisTicker : public QCPAxisTickerLog {
    QVector<double> createTickVector(double step, const QCPRange& range) override {
        if (range.lower <= 0 || range.upper / range.lower > 1000)
            return QCPAxisTickerLog::createTickVector(step, range);
        QVector<double> ticks;
        for (int power = qFloor(std::log10(range.lower)); power <= qCeil(std::log10(range.upper)); ++power)
            ticks << std::pow(10, power) << 3 * std::pow(10, power);
        return ticks;
    }
};

} // namespace

QList<double> indices(qsizetype count) {
    QList<double> values(count);
    std::iota(values.begin(), values.end(), 0);
    return values;
}

Plot::Plot(const QString& xLabel, const QString& yLabel) {
    setBackground(colour::kBase);
    setNotAntialiasedElements(QCP::aePlottables | QCP::aeFills | QCP::aeItems);
    setAutoAddPlottableToLegend(false);
    setMinimumSize(120, 90);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    restyle(*axisRect());
    xAxis->setLabel(xLabel);
    yAxis->setLabel(yLabel);
}

void Plot::restyle(QCPAxisRect& rect) {
    rect.setMinimumMargins({4, 6, 12, 2});
    for (QCPAxis* axis : rect.axes()) {
        axis->setBasePen({colour::kLine});
        axis->setTickPen({colour::kLine});
        axis->setSubTicks(false);
        axis->setTickLabelColor(colour::kQuiet);
        axis->setTickLabelFont(smallFont());
        axis->setLabelColor(colour::kQuiet);
        axis->setLabelFont(smallFont());
        axis->setLabelPadding(1);
        axis->ticker()->setTickCount(4);
        axis->grid()->setPen({colour::kWindow.lighter(125)});
        axis->grid()->setZeroLinePen({colour::kLine});
    }
}

void Plot::makeLogarithmic(QCPAxis& axis) {
    axis.setScaleType(QCPAxis::stLogarithmic);
    const auto ticker = QSharedPointer<ThirdsAxisTicker>::create();
    ticker->setTickCount(5);
    axis.setTicker(ticker);
}

void Plot::fitFromZero(QCPAxis& axis) {
    axis.rescale();
    axis.setRange(0, 1.15 * axis.range().upper);
}

void Plot::fitLogarithmic(QCPAxis& axis, double ratio) {
    double lowest = HUGE_VAL;
    double highest = 0;
    for (const QCPGraph* graph : axis.graphs()) {
        bool found = false;
        const QCPRange range = graph->getValueRange(found, QCP::sdPositive);
        if (found) std::tie(lowest, highest) = std::pair{std::min(lowest, range.lower), std::max(highest, range.upper)};
    }
    // In steps of half a decade, so that the axis stands still.
    const auto step = [](double value, double (*round)(double)) {
        return std::pow(10, round(2 * std::log10(value)) / 2);
    };
    if (highest > 0)
        axis.setRange(step(std::max(lowest, highest / ratio) / 1.01, std::floor), step(1.01 * highest, std::ceil));
}

QCPGraph* Plot::addLine(const QColor& colour, const QString& name, QCPAxisRect* rect) {
    if (rect == nullptr) rect = axisRect();
    QCPGraph* graph = addGraph(rect->axis(QCPAxis::atBottom), rect->axis(QCPAxis::atLeft));
    graph->setPen({colour});
    graph->setName(name);
    if (!name.isEmpty()) graph->addToLegend();
    return graph;
}

QCPBars* Plot::addBars(const QColor& colour, const QString& name) {
    auto* bars = new QCPBars{xAxis, yAxis};
    bars->setPen({colour});
    bars->setBrush(colour);
    bars->setName(name);
    if (!name.isEmpty()) bars->addToLegend();
    return bars;
}

void Plot::addMark(QCPAxis* axis, double value, const QString& label, double along) {
    const bool upright = axis->orientation() == Qt::Horizontal;
    const auto place = [&](QCPItemPosition* position, double ratio) {
        position->setTypeX(upright ? QCPItemPosition::ptPlotCoords : QCPItemPosition::ptAxisRectRatio);
        position->setTypeY(upright ? QCPItemPosition::ptAxisRectRatio : QCPItemPosition::ptPlotCoords);
        position->setCoords(upright ? QPointF{value, ratio} : QPointF{ratio, value});
    };
    auto* line = new QCPItemLine{this};
    line->setPen({colour::kQuiet, 0, Qt::DashLine});
    place(line->start, 0);
    place(line->end, 1);
    auto* text = new QCPItemText{this};
    text->setText(label);
    text->setColor(colour::kText);
    text->setFont(smallFont());
    text->setBrush(colour::kBase);
    text->setPadding({3, 1, 3, 1});
    text->setPositionAlignment(Qt::AlignLeft | Qt::AlignTop);
    place(text->position, along);
    // A label in the right half goes to the left of its line, so that the plot's edge cannot cut digits off it.
    const QCPRange range = axis->range();
    const double middle =
        axis->scaleType() == QCPAxis::stLinear ? range.center() : std::sqrt(range.lower * range.upper);
    if (upright && value > middle) text->setPositionAlignment(Qt::AlignRight | Qt::AlignTop);
}

void Plot::showLegend() {
    legend->setVisible(true);
    legend->setBrush(Qt::NoBrush);
    legend->setBorderPen(Qt::NoPen);
    legend->setTextColor(colour::kQuiet);
    legend->setFont(smallFont());
    legend->setIconSize(10, 17);
    legend->setIconTextPadding(3);
    legend->setMargins({8, 0, 2, 0});
    legend->setColumnSpacing(3);
    legend->setFillOrder(QCPLegend::foColumnsFirst);
    plotLayout()->insertRow(0);
    plotLayout()->addElement(0, 0, legend);
    plotLayout()->setRowStretchFactor(0, 0.001);
    plotLayout()->setRowSpacing(0);
}

} // namespace kiloloop::ui
