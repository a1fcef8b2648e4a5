#pragma once

#include "ui/models/engine_link.h"
#include "ui/trends/trend_history.h"
#include "ui/widgets/plot.h"

namespace kiloloop::ui {

/// A lane for each figure over one axis of time, with a line through all of them for each event.
class TrendPlot : public Plot {
public:
    struct Lane {
        QString title;
        std::vector<TrendPoint> points;
        double factor = 1;
        bool logarithmic = false;
        /// Its value now, or at the cursor.
        std::optional<double> current;
    };

    TrendPlot();

    /// `cursor` is the instant of a recording that is shown.
    void present(const std::vector<Lane>& lanes, QCPRange times, const std::vector<Event>& events,
                 std::optional<double> cursor);
    /// The events near that place, one on each line.
    QString eventsAt(double x) const;

protected:
    bool event(QEvent* event) override;

private:
    struct Drawn {
        QCPAxisRect* rect;
        QCPGraph* extremes;
        QCPGraph* mean;
        /// For each severity, and then the cursor.
        std::array<QCPGraph*, 4> marks;
    };

    void arrange(const std::vector<Lane>& lanes);
    void draw(const Lane& lane, const Drawn& drawn);

    QStringList m_titles;
    std::vector<Drawn> m_drawn;
    std::vector<Event> m_events;
    QCPMarginGroup* m_margins = new QCPMarginGroup{this};
};

} // namespace kiloloop::ui
