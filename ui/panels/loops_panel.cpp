#include "ui/panels/panels.h"
#include "ui/widgets/helpers.h"
#include "ui/widgets/notice.h"
#include "ui/widgets/table.h"
#include "ui/widgets/theme.h"

namespace kiloloop::ui {
namespace {

/// By word and shape as well as colour.
std::pair<QString, QColor> stateOf(const LoopSummary& loop) {
    if (loop.state == LoopState::Waiting) return {"◌ waiting", colour::kWarning};
    if (loop.state == LoopState::Failed) return {"✖ failed", colour::kFault};
    if (loop.state == LoopState::Stopped) return {"■ stopped", colour::kQuiet};
    if (loop.control && !loop.closed()) return {"○ running, open", colour::kWarning};
    return {loop.closed() ? "● running, closed" : "● running", colour::kGood};
}

QString reasonOf(const LoopSummary& loop) {
    if (loop.recording && !loop.recording->failure.empty()) return "Recording stopped. " + qt(loop.recording->failure);
    if (loop.running() && loop.control && !loop.control->openedBecause.empty())
        return "Open: " + qt(loop.control->openedBecause) + '.';
    if (loop.silentSeconds)
        return QString{"No frame for %1 s%2."}
            .arg(*loop.silentSeconds, 0, 'f', 0)
            .arg(loop.silentInput.empty() ? "" : " from " + qt(loop.silentInput));
    return qt(loop.detail);
}

TableModel::Row loopRow(const LoopSummary& loop, bool engineGone) {
    const QString name = qt(loop.name);
    if (engineGone) return {name, {name, qt(loop.kind), "? unknown"}, colour::kQuiet};
    const auto [state, tint] = stateOf(loop);
    const auto time = [](double microseconds) { return QString::number(microseconds, 'f', 1); };
    const QString devices = qtList(loop.devices).join('+') + (loop.backend != "cpu" ? ' ' + qt(loop.backend) : "");
    return {name,
            {name, qt(loop.kind), state, devices, QString::number(loop.rateHz, 'f', 0), time(loop.latency.p50),
             time(loop.latency.p999), time(loop.latency.max), QString::number(loop.missed),
             QString::number(loop.rejected), reasonOf(loop)},
            tint};
}

} // namespace

QWidget* makeLoopsPanel(EngineLink& link) {
    auto* panel = new QWidget;
    auto* table =
        named("loops",
              new Table{{{"Loop", {}},
                         {"Kind", {}},
                         {"State", {}},
                         {"Devices", "And, on a GPU, the backend"},
                         {"Hz", "Frames a second, over the last second", true},
                         {"p50 µs", "Median microseconds from a frame's arrival to its result, over every frame", true},
                         {"p99.9", "One frame in a thousand takes more microseconds than this", true},
                         {"Max", "The slowest frame, in microseconds", true},
                         {"Missed", "Frames that were never seen", true},
                         {"Rejected", "Frames that were torn, wild, dark or frozen, or gave no finite result", true},
                         {"Reason", {}}},
                        2});
    auto* hint = new Notice;
    QBoxLayout* column = columnIn(panel);
    column->setContentsMargins({});
    column->addWidget(table);
    column->addWidget(hint);
    QObject::connect(&link, &EngineLink::statusChanged, table, [&link, table, hint] {
        std::vector<TableModel::Row> rows;
        for (const LoopSummary& loop : link.loops()) rows.push_back(loopRow(loop, !link.live()));
        const QSignalBlocker notTheUser{table->selectionModel()};
        table->setRows(rows);
        table->selectRow(
            static_cast<int>(std::ranges::find(rows, link.selectedName(), &TableModel::Row::key) - rows.begin()));
        table->viewport()->update();
        hint->tell(rows.empty() ? " No loops yet. Use Loop ▸ New loop, or open or drop a configuration." : "");
    });
    QObject::connect(table->selectionModel(), &QItemSelectionModel::currentRowChanged, &link,
                     [&link](const QModelIndex& current) { link.select(current.data(Qt::UserRole).toString()); });
    return panel;
}

} // namespace kiloloop::ui
