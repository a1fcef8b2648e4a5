#include "ui/panels/panels.h"
#include "ui/widgets/helpers.h"
#include "ui/widgets/table.h"
#include "ui/widgets/theme.h"

#include <QComboBox>
#include <QLineEdit>

#include <ranges>

namespace kiloloop::ui {
namespace {

TableModel::Row eventRow(const Event& event) {
    constexpr std::array kMarks{"", "⚠ ", "✖ "};
    constexpr std::array kColours{colour::kQuiet, colour::kWarning, colour::kFault};
    const auto level = static_cast<std::size_t>(event.severity);
    return {QString::number(event.id),
            {clockTime(event.lastTime), kMarks[level] + qt(nameOf(event.severity)), qt(event.source),
             event.count > 1 ? QString::number(event.count) : "", qt(event.text)},
            kColours[level]};
}

} // namespace

QWidget* makeEventsPanel(EngineLink& link) {
    auto* panel = new QWidget;
    auto* table = named("events", new Table{{{"Time", "When it last happened"},
                                             {"Level", {}},
                                             {"Source", {}},
                                             {"Times", "Repeats are folded", true},
                                             {"Event", {}}},
                                            1});
    auto* filter = named("filter", new QLineEdit);
    filter->setPlaceholderText("Filter");
    filter->setClearButtonEnabled(true);
    auto* level = new QComboBox;
    level->addItems({"Everything", "Warnings and faults", "Faults"});
    const auto list = [&link, table, level] {
        std::vector<const Event*> shown;
        for (const auto& [id, event] : link.events() | std::views::reverse) {
            if (static_cast<int>(event.severity) >= level->currentIndex()) shown.push_back(&event);
        }
        std::ranges::stable_sort(shown, std::greater{}, &Event::lastTime);
        std::vector<TableModel::Row> rows;
        for (const Event* event : shown) rows.push_back(eventRow(*event));
        table->setRows(rows);
    };
    QObject::connect(filter, &QLineEdit::textChanged, table, &Table::setFilter);
    QObject::connect(level, &QComboBox::currentIndexChanged, table, list);
    QObject::connect(&link, &EngineLink::eventsChanged, table, list);
    QBoxLayout* column = columnIn(panel);
    column->addLayout(rowOf({level, filter}));
    column->addWidget(table);
    return panel;
}

} // namespace kiloloop::ui
