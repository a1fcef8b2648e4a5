#pragma once

#include <QAbstractTableModel>
#include <QColor>

namespace kiloloop::ui {

/// Qt takes a tooltip that looks like markup for markup, and other people's names must stay text.
QString plainTip(const QString& text);

/// Rows of plain text that are replaced whole, yet keep their selection.
class TableModel : public QAbstractTableModel {
public:
    struct Column {
        QString title;
        QString tip;
        bool numeric = false;
        /// Above 0, it is left out of a narrow table; the highest goes first.
        int dispensable = 0;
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
    const std::vector<Column>& columns() const { return m_columns; }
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

} // namespace kiloloop::ui
