#include "ui/models/loop_facts.h"
#include "ui/panels/panels.h"
#include "ui/widgets/helpers.h"
#include "ui/widgets/notice.h"
#include "ui/widgets/state_label.h"
#include "ui/widgets/table.h"

#include <QHeaderView>

namespace kiloloop::ui {
namespace {

QString reasonOf(const LoopSummary& loop) {
    QStringList reasons;
    if (loop.running() && loop.control && !loop.control->openedBecause.empty())
        reasons << "Open: " + qt(loop.control->openedBecause) + '.';
    if (loop.silentSeconds) {
        reasons << QString{"No frame for %1 s%2."}
                       .arg(*loop.silentSeconds, 0, 'f', 0)
                       .arg(loop.silentInput.empty() ? "" : " from " + qt(loop.silentInput));
    }
    if (loop.recording && !loop.recording->failure.empty())
        reasons << "Recording stopped. " + qt(loop.recording->failure);
    if (loop.job) reasons << qt(loop.job->doing) + '.';
    return (reasons << qt(loop.detail)).join(' ');
}

std::vector<TableModel::Column> loopColumns() {
    return {{"Loop", {}},
            {"State", {}},
            {"Hz", "Frames a second, over the last second", true},
            {"p50 µs", "Median microseconds from a frame's arrival to its result, over every frame", true},
            {"p99.9", "One frame in a thousand takes more microseconds than this", true, 5},
            {"Max", "The slowest frame, in microseconds", true, 7},
            {"Residual", "The rms of the modes over the last second", true},
            {"Flux", "The sensor's mean sum over the last second, in calibrated counts", true, 2},
            {"Stroke", "How much of it the furthest actuator used in the last second", true, 1},
            {"Missed", "Frames that were never seen", true, 3},
            {"Rejected", "Frames that were torn, wild, dark or frozen, or gave no finite result", true, 4},
            {"Rec", "Whether it is being recorded", false, 6},
            {"Kind", {}, false, 9},
            {"Devices", "And, on a GPU, the backend", false, 8},
            {"Reason", {}}};
}

TableModel::Row loopRow(const LoopSummary& loop, bool live) {
    const QString name = qt(loop.name);
    const StateLabel state = stateOf(loop, live);
    if (!live) return {name, {name, state.text}, state.colour};
    const auto time = [](double microseconds) { return QString::number(microseconds, 'f', 1); };
    const auto figure = [](std::optional<double> value) { return value ? QString::number(*value, 'g', 3) : QString{}; };
    const ControlStatus control = loop.control.value_or(ControlStatus{});
    const std::optional<double> stroke = strokeUsedBy(loop);
    const QString devices = qtList(loop.devices).join('+') + (loop.backend != "cpu" ? ' ' + qt(loop.backend) : "");
    return {name,
            {name, state.text, QString::number(loop.rateHz, 'f', 0), time(loop.latency.p50), time(loop.latency.p999),
             time(loop.latency.max), figure(control.residualRms), figure(control.flux),
             stroke ? QString::asprintf("%.0f%%", 100 * *stroke) : "", QString::number(loop.missed),
             QString::number(loop.rejected), loop.recordingNow() ? "●" : "", qt(loop.kind), devices, reasonOf(loop)},
            state.colour};
}

class LoopsPanel : public QWidget {
public:
    explicit LoopsPanel(EngineLink& link) : m_link(link) {
        QBoxLayout* column = columnIn(this);
        column->setContentsMargins({});
        column->addWidget(m_table);
        column->addWidget(m_hint);
        m_table->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Ignored);
        m_table->setMinimumHeight(1);
        m_table->setAutoScroll(false);
        connect(&link, &EngineLink::statusChanged, this, &LoopsPanel::follow);
        connect(m_table->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
                [this](const QModelIndex& current) { m_link.select(current.data(Qt::UserRole).toString()); });
    }

private:
    void follow() {
        std::vector<TableModel::Row> rows;
        for (const LoopSummary& loop : m_link.loops()) rows.push_back(loopRow(loop, m_link.live()));
        const QSignalBlocker notTheUser{m_table->selectionModel()};
        m_table->setRows(rows);
        const auto selected =
            static_cast<int>(std::ranges::find(rows, m_link.selectedName(), &TableModel::Row::key) - rows.begin());
        m_table->selectRow(selected);
        m_table->viewport()->update();
        m_hint->tell(rows.empty() ? " No loops yet. Use New loop, or open or drop a configuration." : "");

        const int rowHeight = m_table->verticalHeader()->defaultSectionSize();
        const int most = std::max(window()->height() / 6 / rowHeight, 2);
        m_table->setMinimumHeight(m_table->horizontalHeader()->height() +
                                  rowHeight * std::min(static_cast<int>(rows.size()), most));
        if (const std::pair view{m_link.selectedName(), m_table->height()}; std::exchange(m_view, view) != view)
            m_table->scrollTo(m_table->model()->index(selected, 0));
    }

    EngineLink& m_link;
    Table* m_table = named("loops", new Table{loopColumns(), 1});
    Notice* m_hint = new Notice;
    /// The selected loop is brought into sight when either of these changes.
    std::pair<QString, int> m_view;
};

} // namespace

QWidget* makeLoopsPanel(EngineLink& link) {
    return new LoopsPanel{link};
}

} // namespace kiloloop::ui
