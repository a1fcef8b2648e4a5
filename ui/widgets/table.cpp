#include "ui/widgets/table.h"

#include <QHeaderView>
#include <QStyledItemDelegate>

#include <numeric>

namespace kiloloop::ui {
namespace {

/// A cell's colour is part of what it says, so it stays in the selected row.
class KeepingColour : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

protected:
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override {
        QStyledItemDelegate::initStyleOption(option, index);
        option->palette.setBrush(QPalette::HighlightedText, option->palette.text());
        option->state &= ~QStyle::State_HasFocus;
    }
};

} // namespace

Table::Table(std::vector<TableModel::Column> columns, int accented)
    : m_model(new TableModel{this, std::move(columns), accented}), m_filter(new QSortFilterProxyModel{this}),
      m_widths(m_model->columns().size() - 1) {
    m_filter->setSourceModel(m_model);
    m_filter->setFilterKeyColumn(-1);
    m_filter->setFilterCaseSensitivity(Qt::CaseInsensitive);
    QTableView::setModel(m_filter);
    setSelectionBehavior(SelectRows);
    setSelectionMode(SingleSelection);
    setItemDelegate(new KeepingColour{this});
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
    m_model->setRows(rows);
    fitColumns();
}

void Table::resizeEvent(QResizeEvent* event) {
    QTableView::resizeEvent(event);
    fitColumns();
}

void Table::fitColumns() {
    constexpr int kWidest = 280;
    const std::vector<TableModel::Column>& columns = m_model->columns();
    for (int column = 0; column < std::ssize(m_widths); ++column) {
        const int needed = std::max(sizeHintForColumn(column) + 4, horizontalHeader()->sectionSizeHint(column));
        m_widths[column] = std::max({m_widths[column], columnWidth(column), std::min(needed, kWidest)});
    }
    int shownUpTo = std::ranges::max(columns, {}, &TableModel::Column::dispensable).dispensable;
    for (int taken = std::reduce(m_widths.begin(), m_widths.end());
         shownUpTo > 0 && taken + kWidest > viewport()->width(); --shownUpTo) {
        for (std::size_t i = 0; i < m_widths.size(); ++i)
            taken -= columns[i].dispensable == shownUpTo ? m_widths[i] : 0;
    }
    for (int column = 0; column < std::ssize(m_widths); ++column) {
        setColumnHidden(column, columns[column].dispensable > shownUpTo);
        if (!isColumnHidden(column)) setColumnWidth(column, m_widths[column]);
    }
}

void Table::setFilter(const QString& text) {
    m_filter->setFilterFixedString(text);
}

} // namespace kiloloop::ui
