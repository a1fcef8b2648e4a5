#include "ui/trends/trend_plot.h"

#include "ui/models/table_model.h"
#include "ui/widgets/helpers.h"
#include "ui/widgets/theme.h"

namespace kiloloop::ui {
namespace {

QColor faint(QColor colour, int alpha) {
    colour.setAlpha(alpha);
    return colour;
}

} // namespace

TrendPlot::TrendPlot() : Plot({}, {}) {
    plotLayout()->setRowSpacing(0);
    xAxis->setVisible(false);
    yAxis->setVisible(false);
    axisRect()->setAutoMargins(QCP::msNone);
    axisRect()->setMargins({});
    axisRect()->setMinimumSize(0, 0);
    axisRect()->setMaximumSize(QWIDGETSIZE_MAX, 1);
}

void TrendPlot::arrange(const std::vector<Lane>& lanes) {
    clearGraphs();
    for (const Drawn& drawn : std::exchange(m_drawn, {})) plotLayout()->remove(drawn.rect);
    plotLayout()->simplify();
    for (const Lane& lane : lanes) {
        auto* rect = new QCPAxisRect{this};
        plotLayout()->addElement(plotLayout()->rowCount(), 0, rect);
        rect->setMinimumSize(0, 10);
        rect->setMarginGroup(QCP::msLeft, m_margins);
        QCPAxis* time = rect->axis(QCPAxis::atBottom);
        time->setTicker(QSharedPointer<QCPAxisTickerDateTime>::create());
        qSharedPointerCast<QCPAxisTickerDateTime>(time->ticker())->setDateTimeFormat("HH:mm:ss");
        time->setTickLabels(&lane == &lanes.back());
        restyle(*rect);
        rect->setMinimumMargins({4, 5, 150, 1});
        time->ticker()->setTickCount(7);
        QCPAxis* value = rect->axis(QCPAxis::atLeft);
        if (lane.logarithmic) value->setScaleType(QCPAxis::stLogarithmic);
        value->setTicker(QSharedPointer<QCPAxisTickerText>::create());
        rect->axis(QCPAxis::atRight)->setRange(0, 1);

        Drawn drawn{rect};
        for (std::size_t i = 0; const QColor& tint : {faint(colour::kQuiet, 110), faint(colour::kWarning, 130),
                                                      colour::kFault, colour::kText}) {
            QCPGraph* marks = drawn.marks[i++] = addGraph(time, rect->axis(QCPAxis::atRight));
            marks->setPen({tint});
            marks->setLineStyle(QCPGraph::lsImpulse);
        }
        const QColor tint = colour::kSeries[m_drawn.size() % colour::kSeries.size()];
        drawn.extremes = addLine(faint(tint, 70), {}, rect);
        drawn.mean = addLine(tint, {}, rect);
        drawn.mean->setName(lane.title);
        m_drawn.push_back(drawn);
    }
}

void TrendPlot::draw(const Lane& lane, const Drawn& drawn) {
    QVector<QCPGraphData> means;
    QVector<QCPGraphData> extremes;
    TrendPoint all;
    for (const TrendPoint& point : lane.points) {
        const double factor = point.count != 0 ? lane.factor : NAN;
        means << QCPGraphData{point.time, factor * point.mean};
        extremes << QCPGraphData{point.time, factor * point.lowest} << QCPGraphData{point.time, factor * point.highest};
        if (point.count != 0) all.add(point);
    }
    drawn.mean->data()->set(means, true);
    drawn.extremes->data()->set(extremes, true);
    const double low = lane.factor * (lane.logarithmic ? std::max(all.lowest, 0.1) : std::min(all.lowest, 0.0));
    const double high = lane.factor * all.highest > low ? lane.factor * all.highest : low + 1;
    QCPAxis* value = drawn.rect->axis(QCPAxis::atLeft);
    value->setRange(low, lane.logarithmic ? 1.3 * high : high + (high - low) / 10);
    const auto ticker = qSharedPointerCast<QCPAxisTickerText>(value->ticker());
    ticker->setTicks({high}, {QString::number(high, 'g', 4)});
    if (drawn.rect->height() > 36) ticker->addTick(low, QString::number(low, 'g', 4));

    auto* title = new QCPItemText{this};
    title->setClipToAxisRect(false);
    title->position->setAxisRect(drawn.rect);
    title->position->setType(QCPItemPosition::ptAxisRectRatio);
    title->position->setCoords(1, 0.5);
    title->setPositionAlignment(Qt::AlignLeft | Qt::AlignVCenter);
    title->setPadding({6, 0, 0, 0});
    title->setColor(drawn.mean->pen().color());
    title->setText(fontMetrics().elidedText(lane.title, Qt::ElideMiddle, 85) +
                   (lane.current ? "  " + QString::number(lane.factor * *lane.current, 'g', 3) : ""));
}

void TrendPlot::present(const std::vector<Lane>& lanes, QCPRange times, const std::vector<Event>& events,
                        std::optional<double> cursor) {
    clearItems();
    QStringList titles;
    for (const Lane& lane : lanes) titles << lane.title;
    if (std::exchange(m_titles, titles) != titles) arrange(lanes);
    m_events = events;
    for (std::size_t i = 0; i < lanes.size(); ++i) {
        const Drawn& drawn = m_drawn[i];
        drawn.rect->axis(QCPAxis::atBottom)->setRange(times);
        draw(lanes[i], drawn);
        for (QCPGraph* marks : drawn.marks) marks->data()->clear();
        for (const Event& event : events) {
            for (const double time : {event.firstTime, event.lastTime})
                drawn.marks[static_cast<std::size_t>(event.severity)]->addData(time, 1);
        }
        if (cursor) drawn.marks.back()->addData(*cursor, 1);
    }
    redraw();
}

QString TrendPlot::eventsAt(double x) const {
    constexpr qsizetype kMaxLines = 12;
    QStringList lines;
    for (const Event& event : m_events) {
        for (const double time : {event.firstTime, event.lastTime}) {
            if (!m_drawn.empty() && std::abs(m_drawn[0].mean->keyAxis()->coordToPixel(time) - x) < 5)
                lines << clockTime(time) + "  " + qt(event.source + ": " + event.text);
        }
    }
    lines.removeDuplicates();
    return lines.mid(0, kMaxLines).join('\n');
}

bool TrendPlot::event(QEvent* event) {
    if (event->type() == QEvent::ToolTip)
        setToolTip(plainTip(eventsAt(static_cast<QHelpEvent*>(event)->x())).replace('\n', "<br>"));
    return Plot::event(event);
}

} // namespace kiloloop::ui
