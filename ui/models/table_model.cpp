#include "ui/models/table_model.h"

#include <QSet>

namespace kiloloop::ui {

QString plainTip(const QString& text) {
    return text.isEmpty() ? text : "<qt>" + text.toHtmlEscaped() + "</qt>";
}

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
            // A row that has moved up would otherwise be taken for every row that follows it.
            const auto old = std::ranges::find(m_rows.begin() + place, m_rows.end(), rows[place].key, &Row::key);
            if (const auto from = static_cast<int>(old - m_rows.begin()); old != m_rows.end()) remove(from, from);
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

} // namespace kiloloop::ui
