#pragma once

#include <qcustomplot.h>

namespace kiloloop::ui {

/// 0, 1, 2 and so on.
QList<double> indices(qsizetype count);

/// A plot in the console's colours. Pens stay 1 pixel wide: wider ones are hundreds of times slower.
class Plot : public QCustomPlot {
public:
    Plot(const QString& xLabel, const QString& yLabel);

    static void restyle(QCPAxisRect& rect);
    static void makeLogarithmic(QCPAxis& axis);
    /// From 0 to a little above the data.
    static void fitFromZero(QCPAxis& axis);
    /// Around the data, but over no more than that ratio below its top.
    static void fitLogarithmic(QCPAxis& axis, double ratio);

    QCPGraph* addLine(const QColor& colour, const QString& name = {}, QCPAxisRect* rect = nullptr);
    QCPBars* addBars(const QColor& colour, const QString& name = {});
    /// A dashed line across the plot with a label, at a value of that axis, whose range is set first.
    void addMark(QCPAxis* axis, double value, const QString& label, double along = 0.02);
    /// In one row, above the plot.
    void showLegend();
    void redraw() { replot(rpQueuedReplot); }
};

} // namespace kiloloop::ui
