#pragma once

#include "ui/models/table_model.h"

#include <QSortFilterProxyModel>
#include <QTableView>

namespace kiloloop::ui {

/// A compact view of a `TableModel`, with a filter on all of its columns. Columns grow to fit, and never jump back.
class Table : public QTableView {
public:
    explicit Table(std::vector<TableModel::Column> columns, int accented = 0);

    void setRows(const std::vector<TableModel::Row>& rows);
    void setFilter(const QString& text);

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    void fitColumns();

    TableModel* m_model;
    QSortFilterProxyModel* m_filter;
    std::vector<int> m_widths;
};

} // namespace kiloloop::ui
