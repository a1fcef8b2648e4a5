#include "ui/widgets/table.h"

#include <QHeaderView>

namespace kiloloop::ui {

Table::Table(std::vector<TableModel::Column> columns, int accented)
    : m_model(new TableModel{this, std::move(columns), accented}), m_filter(new QSortFilterProxyModel{this}) {
    m_filter->setSourceModel(m_model);
    m_filter->setFilterKeyColumn(-1);
    m_filter->setFilterCaseSensitivity(Qt::CaseInsensitive);
    QTableView::setModel(m_filter);
    setSelectionBehavior(SelectRows);
    setSelectionMode(SingleSelection);
    setShowGrid(false);
    setWordWrap(false);
    setTabKeyNavigation(false);
    setHorizontalScrollMode(ScrollPerPixel);
    verticalHeader()->hide();
    verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 6);
    horizontalHeader()->setStretchLastSection(true);
    horizontalHeader()->setHighlightSections(false);
    horizontalHeader()->setDefaultSectionSize(1);
    horizontalHeader()->setResizeContentsPrecision(30);
    setRows({}); // Fits the columns to their titles.
}

void Table::setRows(const std::vector<TableModel::Row>& rows) {
    constexpr int kWidest = 280;
    m_model->setRows(rows);
    for (int column = 0; column + 1 < m_model->columnCount({}); ++column) {
        const int needed = std::max(sizeHintForColumn(column) + 4, horizontalHeader()->sectionSizeHint(column));
        setColumnWidth(column, std::max(columnWidth(column), std::min(needed, kWidest)));
    }
}

void Table::setFilter(const QString& text) {
    m_filter->setFilterFixedString(text);
}

} // namespace kiloloop::ui
