#pragma once

#include <QAbstractTableModel>
#include <QColor>
#include <QSortFilterProxyModel>
#include <QTableView>

namespace kiloloop::ui {

/// Rows of plain text that are replaced whole, yet keep their selection.
class TableModel : public QAbstractTableModel {
public:
    struct Column {
        QString title;
        QString tip;
        bool numeric = false;
    };
    struct Row {
        /// What stays the same from one update to the next.
        QString key;
        QStringList cells;
        /// For the cell in the accented column; invalid for none.
        QColor colour;

        bool operator==(const Row&) const = default;
    };

    TableModel(QObject* parent, std::vector<Column> columns, int accented = 0);

    void setRows(const std::vector<Row>& rows);
    const std::vector<Row>& rows() const { return m_rows; }

    int rowCount(const QModelIndex& parent) const override;
    int columnCount(const QModelIndex& parent) const override;
    /// Qt::UserRole gives the row's key.
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    std::vector<Column> m_columns;
    int m_accented;
    std::vector<Row> m_rows;
};

/// A compact view of such a model, with a filter on all of its columns. Columns grow to fit, and never jump back.
class Table : public QTableView {
public:
    explicit Table(std::vector<TableModel::Column> columns, int accented = 0);

    void setRows(const std::vector<TableModel::Row>& rows);
    void setFilter(const QString& text);

private:
    TableModel* m_model;
    QSortFilterProxyModel* m_filter;
};

} // namespace kiloloop::ui
