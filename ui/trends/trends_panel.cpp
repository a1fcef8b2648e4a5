#include "service/playback/playback.h"
#include "stream/stream_survey.h"
#include "ui/models/loop_facts.h"
#include "ui/panels/panels.h"
#include "ui/trends/trend_plot.h"
#include "ui/trends/trend_source.h"
#include "ui/widgets/helpers.h"

namespace kiloloop::ui {
namespace {

class TrendsPanel : public QWidget {
public:
    TrendsPanel(EngineLink& link, Preferences& preferences, const Playback* playback)
        : m_link(link), m_preferences(preferences), m_playback(playback),
          m_source(playback != nullptr ? recordedTrends(*playback) : liveTrends()),
          m_feed(250ms, [this] { return planLook(); }) {
        for (const auto& [label, seconds] : {std::pair{"1 minute", 60},
                                             {"10 minutes", 600},
                                             {"1 hour", 3600},
                                             {"4 hours", 14400},
                                             {"The whole night", 0}})
            m_span->addItem(label, seconds);
        if (playback != nullptr) m_span->setCurrentIndex(m_span->count() - 1);
        preferences.bind(*m_span);
        m_marks->addItems({"Mark every event", "Mark warnings and faults", "Mark faults"});
        preferences.bind(*m_marks);
        QPushButton* streams = makeButton("Streams", "Add or remove a stream that holds one value", [] {});
        streams->setMenu(new QMenu{streams});
        connect(streams->menu(), &QMenu::aboutToShow, this, [this, streams] { listStreams(*streams->menu()); });
        QBoxLayout* column = columnIn(this);
        column->addLayout(rowOf({m_span, m_marks, streams, nullptr}));
        column->addWidget(m_plot, 1);
    }

private:
    static constexpr double kDay = 86400;

    QString streamsKey() const { return "trends/" + streamsName(m_link.status()); }
    QStringList streams() const { return m_preferences[streamsKey()].toStringList(); }

    void listStreams(QMenu& menu) {
        menu.clear();
        QStringList names = streams();
        for (const StreamSummary& stream : StreamSurvey{m_link.folder()}.look()) {
            if (stream.layout && stream.layout->frameShape().elements() == 1 && !names.contains(qt(stream.name)))
                names << qt(stream.name);
        }
        for (const QString& name : names) {
            QAction* action = named(name, menu.addAction(QString{name}.replace('&', "&&"), this, [this, name] {
                QStringList chosen = streams();
                if (chosen.removeAll(name) == 0) chosen << name;
                m_preferences.set(streamsKey(), chosen);
            }));
            action->setCheckable(true);
            action->setChecked(streams().contains(name));
        }
        if (names.empty()) menu.addAction("No stream holds just one value")->setEnabled(false);
    }

    /// It gathers while the panel is hidden too.
    Task planLook() {
        return [this, status = m_link.status(), streams = streams()]() -> Delivery {
            return [this, news = m_source->gather(status, streams)] {
                for (const auto& [name, point] : news) {
                    if (point.count != 0) m_histories[name].add(point);
                }
                if (isVisible() && (++m_rounds % 2 == 0 || m_playback != nullptr)) present();
            };
        };
    }

    QCPRange times() const {
        const double now = m_link.now();
        if (const double span = m_span->currentData().toDouble(); span > 0) return {now - span, now};
        if (m_playback != nullptr) return {m_playback->begin(), std::max(m_playback->end(), m_playback->begin() + 1)};
        return {std::clamp(m_opened, now - kDay, now - 60), now};
    }

    void present() {
        const QCPRange range = times();
        std::vector<TrendPlot::Lane> lanes;
        const auto addLane = [&](const QString& name, TrendPlot::Lane lane) {
            const auto history = m_histories.find(name);
            if (history == m_histories.end()) return;
            lane.points = history->second.between(range.lower, range.upper, m_plot->width() / 2);
            // The older parts of a long recording are known only coarsely.
            const std::vector<TrendPoint> last =
                history->second.between(m_link.now() - (m_playback != nullptr ? 10 : 1), m_link.now(), 100);
            if (!last.empty()) lane.current = last.back().mean;
            lanes.push_back(std::move(lane));
        };
        const std::string& loop = m_link.selected().name;
        addLane(trendName(loop, "residual"), {"residual"});
        addLane(trendName(loop, "flux"), {"flux"});
        addLane(trendName(loop, "stroke"), {.title = "stroke, %", .factor = 100});
        addLane(trendName(loop, "latency"), {.title = "latency, µs", .logarithmic = true});
        if (m_link.status().simulator) addLane(trendName({}, "Strehl"), {"Strehl"});
        for (const QString& stream : streams()) addLane(stream, {stream});
        std::vector<Event> events;
        for (const auto& [id, event] : m_link.events()) {
            if (static_cast<int>(event.severity) >= m_marks->currentIndex() && event.lastTime >= range.lower)
                events.push_back(event);
        }
        m_plot->present(lanes, range, events, m_playback != nullptr ? std::optional{m_link.now()} : std::nullopt);
    }

    EngineLink& m_link;
    Preferences& m_preferences;
    const Playback* m_playback;
    QComboBox* m_span = named("trendSpan", new QComboBox);
    QComboBox* m_marks = named("trendMarks", new QComboBox, "Point at a mark to read its event");
    TrendPlot* m_plot = named("trends", new TrendPlot);
    const double m_opened = unixSeconds();
    unsigned m_rounds = 0;
    std::map<QString, TrendHistory> m_histories;
    /// Only the feed's worker thread uses it.
    std::unique_ptr<TrendSource> m_source;
    Feed m_feed;
};

} // namespace

QWidget* makeTrendsPanel(EngineLink& link, Preferences& preferences, const Playback* playback) {
    return new TrendsPanel{link, preferences, playback};
}

} // namespace kiloloop::ui
