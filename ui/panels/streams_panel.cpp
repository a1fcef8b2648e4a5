#include "stream/stream_survey.h"
#include "ui/panels/panels.h"
#include "ui/widgets/helpers.h"
#include "ui/widgets/table.h"
#include "ui/widgets/theme.h"

#include <QLineEdit>

namespace kiloloop::ui {
namespace {

TableModel::Row streamRow(const StreamSummary& stream) {
    const QString name = qt(stream.name);
    const QString link = stream.linkTarget.empty() ? "" : "→ " + qt(stream.linkTarget) + ' ';
    if (!stream.layout) return {name, {"⚠ " + name, "", "", "", "", "", link + qt(stream.problem)}, colour::kFault};
    return {
        name,
        {stream.problem.empty() ? name : "⚠ " + name, qt(stream.layout->shape.text()), qt(nameOf(stream.layout->type)),
         QString::number(stream.rateHz, 'f', 0), QString::number(stream.count),
         stream.writerPid != 0 ? QString{"%1 (%2)"}.arg(qt(stream.writerName), QString::number(stream.writerPid)) : "",
         link + qt(stream.problem)},
        stream.problem.empty() ? QColor{} : colour::kFault};
}

class StreamsPanel : public QWidget {
public:
    StreamsPanel(EngineLink& link, const std::function<void(const QString&)>& view)
        : m_link(link), m_feed(500ms, [this] { return planLook(); }) {
        auto* filter = named("filter", new QLineEdit);
        filter->setPlaceholderText("Filter; double-click a stream to view it");
        filter->setClearButtonEnabled(true);
        connect(filter, &QLineEdit::textChanged, m_table, &Table::setFilter);
        for (const auto chosen : {&Table::doubleClicked, &Table::activated}) {
            connect(m_table, chosen, this,
                    [view](const QModelIndex& index) { view(index.data(Qt::UserRole).toString()); });
        }
        QBoxLayout* column = columnIn(this);
        column->addWidget(filter);
        column->addWidget(m_table);
    }

private:
    Task planLook() {
        return [this, folder = m_link.folder()]() -> Delivery {
            if (std::exchange(m_surveyed, folder.path()) != folder.path()) m_survey = StreamSurvey{folder};
            std::vector<TableModel::Row> rows;
            for (const StreamSummary& stream : m_survey.look()) rows.push_back(streamRow(stream));
            return [this, rows] { m_table->setRows(rows); };
        };
    }

    EngineLink& m_link;
    Table* m_table = named("streams", new Table{{{"Stream", {}},
                                                 {"Shape", "The first axis varies fastest"},
                                                 {"Type", {}},
                                                 {"Hz", "Frames a second", true},
                                                 {"Frames", "Since it was made", true, 1},
                                                 {"Writer", "The last, if it still runs"},
                                                 {"Link or problem", {}}}});
    std::string m_surveyed;
    StreamSurvey m_survey{StreamFolder{""}};
    Feed m_feed;
};

} // namespace

QWidget* makeStreamsPanel(EngineLink& link, const std::function<void(const QString&)>& view) {
    return new StreamsPanel{link, view};
}

} // namespace kiloloop::ui
