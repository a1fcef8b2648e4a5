#include "ui/models/table_model.h"

#include "ui/widgets/helpers.h"

#include <QHeaderView>
#include <QSet>

namespace kiloloop::ui {

TableModel::TableModel(QObject* parent, std::vector<Column> columns, int accented)
    : QAbstractTableModel(parent), m_columns(std::move(columns)), m_accented(accented) {}

void TableModel::setRows(const std::vector<Row>& rows) {
    QSet<QString> wanted;
    for (const Row& row : rows) wanted.insert(row.key);
    const auto remove = [this](int first, int last) {
        beginRemoveRows({}, first, last);
        m_rows.erase(m_rows.begin() + first, m_rows.begin() + last + 1);
        endRemoveRows();
    };
    for (int place = 0; place < std::ssize(rows); ++place) {
        while (place < rowCount({}) && !wanted.contains(m_rows[place].key)) remove(place, place);
        if (place == rowCount({}) || m_rows[place].key != rows[place].key) {
            beginInsertRows({}, place, place);
            m_rows.insert(m_rows.begin() + place, rows[place]);
            endInsertRows();
        } else if (m_rows[place] != rows[place]) {
            m_rows[place] = rows[place];
            emit dataChanged(index(place, 0), index(place, columnCount({}) - 1));
        }
    }
    if (m_rows.size() > rows.size()) remove(static_cast<int>(rows.size()), rowCount({}) - 1);
}

int TableModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(m_rows.size());
}

int TableModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(m_columns.size());
}

QVariant TableModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) return {};
    const Row& row = m_rows[index.row()];
    if (role == Qt::DisplayRole) return row.cells.value(index.column());
    if (role == Qt::ToolTipRole) return plainTip(row.cells.value(index.column()));
    if (role == Qt::UserRole) return row.key;
    if (role == Qt::ForegroundRole && index.column() == m_accented && row.colour.isValid()) return row.colour;
    return role == Qt::TextAlignmentRole ? headerData(index.column(), Qt::Horizontal, role) : QVariant{};
}

QVariant TableModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || section < 0 || section >= columnCount({})) return {};
    const Column& column = m_columns[section];
    if (role == Qt::TextAlignmentRole)
        return (Qt::AlignVCenter | (column.numeric ? Qt::AlignRight : Qt::AlignLeft)).toInt();
    return role == Qt::DisplayRole ? column.title : role == Qt::ToolTipRole ? column.tip : QVariant{};
}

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
