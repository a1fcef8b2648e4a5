#include "ui/panels/panels.h"
#include "ui/widgets/helpers.h"
#include "ui/widgets/notice.h"
#include "ui/widgets/table.h"
#include "ui/widgets/theme.h"

namespace kiloloop::ui {
namespace {

/// By word and shape as well as colour.
std::pair<QString, QColor> stateOf(const QJsonValue& loop) {
    const QString state = loop["state"].toString();
    if (state == "waiting") return {"◌ waiting", colour::kWarning};
    if (state == "failed") return {"✖ failed", colour::kFault};
    if (state == "stopped") return {"■ stopped", colour::kQuiet};
    if (loop["closed"] == false) return {"○ running, open", colour::kWarning};
    return {loop["closed"] == true ? "● running, closed" : "● running", colour::kGood};
}

TableModel::Row loopRow(const QJsonValue& loop, bool engineGone) {
    const QString name = loop["name"].toString();
    if (engineGone) return {name, {name, loop["kind"].toString(), "? unknown"}, colour::kQuiet};
    const auto [state, tint] = stateOf(loop);
    const auto time = [&](const char* key) { return QString::number(loop["latency_us"][key].toDouble(), 'f', 1); };
    const auto count = [&](const char* key) { return QString::number(loop[key].toInteger()); };
    QString devices = loop["devices"].toVariant().toStringList().join('+');
    if (loop["backend"] != "cpu") devices += ' ' + loop["backend"].toString();
    QString reason = loop["detail"].toString();
    if (loop["input_silent"].toBool())
        reason = QString{"No frame for %1 s."}.arg(loop["silent_seconds"].toDouble(), 0, 'f', 0);
    if (loop["state"] == "running" && !loop["opened_because"].toString().isEmpty())
        reason = "Open: " + loop["opened_because"].toString() + '.';
    if (const QString failure = loop["recording"]["failure"].toString(); !failure.isEmpty())
        reason = "Recording stopped. " + failure;
    return {name,
            {name, loop["kind"].toString(), state, devices, QString::number(loop["rate_hz"].toDouble(), 'f', 0),
             time("p50"), time("p99.9"), time("max"), count("missed"), count("rejected"), reason},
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
        for (const QJsonValue& loop : link.loops()) rows.push_back(loopRow(loop, !link.trouble().isEmpty()));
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
