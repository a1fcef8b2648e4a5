#include "tracks/track_job.h"
#include "ui/panels/job_page.h"
#include "ui/panels/panels.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/plot.h"
#include "ui/widgets/table.h"
#include "ui/widgets/theme.h"

namespace kiloloop::ui {
namespace {

constexpr std::size_t kToyEvents = 20;
/// All are scored; only these are kept for the display.
constexpr std::size_t kShownEvents = 200;

void drawProjection(Plot& plot, const tracks::FoundEvent& event, const std::vector<float>& across) {
    const std::vector<float>& z = event.collision->z;
    plot.graph(0)->setData({z.begin(), z.end()}, {across.begin(), across.end()});
    const std::array curves{qobject_cast<QCPCurve*>(plot.plottable(1)), qobject_cast<QCPCurve*>(plot.plottable(2))};
    for (QCPCurve* curve : curves) curve->data()->clear();
    for (std::size_t i = 0; i < event.tracks.size(); ++i) {
        QCPCurve* curve = curves[event.ghosts[i] ? 1 : 0];
        for (const std::uint32_t hit : event.tracks[i]) curve->addData(z[hit], across[hit]);
        curve->addData(z[event.tracks[i].back()], NAN); // Lifts the pen.
    }
    plot.graph(0)->rescaleAxes();
    plot.redraw();
}

class TracksPage : public JobPage {
public:
    TracksPage() {
        for (Plot* plot : m_projections) {
            QCPGraph* hits = plot->addLine(colour::kText, "hits");
            hits->setLineStyle(QCPGraph::lsNone);
            hits->setScatterStyle({QCPScatterStyle::ssSquare, 1});
            for (const bool ghost : {false, true}) {
                auto* curve = new QCPCurve{plot->xAxis, plot->yAxis};
                curve->setPen(ghost ? QPen{colour::kFault} : QPen{QColor{0x56, 0xb4, 0xe9, 110}});
                if (ghost) curve->setScatterStyle({QCPScatterStyle::ssCross, 6});
                curve->setName(ghost ? "ghosts" : "tracks");
                curve->addToLegend();
            }
            plot->showLegend();
            plot->setInteractions(QCP::iRangeDrag | QCP::iRangeZoom);
        }
        m_sweepBars = m_sweepPlot->addBars(colour::kSeries[0]);
        m_sweepSpread = new QCPErrorBars{m_sweepPlot->xAxis, m_sweepPlot->yAxis};
        m_sweepSpread->setDataPlottable(m_sweepBars);
        m_sweepSpread->setPen({colour::kText});
        m_sweepPlot->hide();
        m_event->setPrefix("event ");
        m_event->setEnabled(false);
        connect(m_event, &QSpinBox::valueChanged, this, &TracksPage::drawEvent);
        QBoxLayout* results = rowOf({m_projections[0], m_projections[1], m_sweepPlot, m_scores});
        for (int i = 0; i < 3; ++i) results->setStretch(i, i < 2 ? 3 : 2);
        m_scores->setFixedWidth(250);
        m_choose =
            makeButton("Toy events…", "Choose event files; with none, toy events are made", [this] { choose(); });
        arrange({m_event, m_choose, m_sweep}, results, [this] { start(); });
    }

private:
    void choose() {
        pickPaths(this, Pick::Files, "Choose events", "Events (*.bin *.dat *.json)", [this](const QStringList& files) {
            m_files.clear();
            for (const QString& file : files) m_files.emplace_back(file.toStdString());
            m_choose->setText(QString{"%1 files…"}.arg(files.size()));
        });
    }

    void start() {
        const tracks::TrackJob chosen{.files = m_files,
                                      .toyEvents = m_files.empty() ? kToyEvents : 0,
                                      .devices = devices(),
                                      .sweep = m_sweep->isChecked()};
        job().run([this, chosen](const Progress& progress) -> Delivery {
            std::vector<tracks::FoundEvent> events;
            QString refusal;
            tracks::TrackJob search = chosen;
            search.refused = [&](std::size_t /*number*/, const std::string& reason) { refusal = qt(reason); };
            search.found = [&](const tracks::FoundEvent& event) {
                if (events.size() < kShownEvents) events.push_back(event);
            };
            const tracks::TrackReport report = findTracks(search, progress);
            return [=, this] {
                m_events = events;
                present(report);
                if (report.refused != 0)
                    job().notice().complain(QString{"%1 refused; the last was %2"}.arg(report.refused).arg(refusal));
            };
        });
    }

    void present(const tracks::TrackReport& report) {
        const auto percent = [](double share) { return QString::asprintf("%.1f%%", 100 * share); };
        std::vector<TableModel::Row> rows;
        if (report.scores.events != 0) rows.push_back({"ghosts", {"ghosts", percent(report.scores.ghostRate())}, {}});
        for (std::size_t i = 0; i < tracks::kCategories.size(); ++i) {
            const tracks::Scores::Category& category = report.scores.categories[i];
            const QString name = qt(tracks::kCategories[i]);
            if (category.particles != 0)
                rows.push_back({name, {name, percent(category.efficiency()), percent(category.cloneFraction())}, {}});
        }
        m_scores->setRows(rows);
        const auto labels = QSharedPointer<QCPAxisTickerText>::create();
        m_sweepBars->data()->clear();
        m_sweepSpread->data()->clear();
        for (const tracks::LaunchTiming& timing : report.sweep) {
            labels->addTick(m_sweepBars->dataCount(), QString::number(timing.threads));
            m_sweepBars->addData(m_sweepBars->dataCount(), timing.meanMilliseconds);
            m_sweepSpread->addData(timing.deviationMilliseconds);
        }
        m_sweepPlot->xAxis->setTicker(labels);
        m_sweepPlot->xAxis->setRange(-0.6, m_sweepBars->dataCount() - 0.4);
        Plot::fitFromZero(*m_sweepPlot->yAxis);
        m_sweepPlot->setVisible(!report.sweep.empty());
        m_sweepPlot->redraw();
        m_event->setMaximum(static_cast<int>(m_events.size()) - 1);
        m_event->setMinimum(0);
        m_event->setEnabled(!m_events.empty());
        drawEvent();
        if (report.events != 0)
            job().notice().tell(QString::asprintf("%zu tracks in %zu events, at %.0f events/s", report.tracks,
                                                  report.events,
                                                  static_cast<double>(report.events) / report.searchSeconds));
    }

    void drawEvent() {
        if (!std::cmp_less(m_event->value(), m_events.size()) || m_event->value() < 0) return;
        const tracks::FoundEvent& event = m_events[m_event->value()];
        drawProjection(*m_projections[0], event, event.collision->x);
        drawProjection(*m_projections[1], event, event.collision->y);
    }

    std::array<Plot*, 2> m_projections{new Plot{"z, mm", "x, mm"}, new Plot{"z, mm", "y, mm"}};
    Plot* m_sweepPlot = new Plot{"threads", "ms a batch"};
    QCPBars* m_sweepBars;
    QCPErrorBars* m_sweepSpread;
    Table* m_scores =
        named("scores", new Table{{{"Category", {}},
                                   {"Share", "Of its particles that were found; of tracks that are ghosts", true},
                                   {"Clones", "Extra tracks for each particle found", true}}});
    QSpinBox* m_event = named("event", new QSpinBox, "Which to show");
    QCheckBox* m_sweep = named("sweep", new QCheckBox{"Sweep"}, "Time each number of threads");
    QPushButton* m_choose;
    std::vector<Path> m_files;
    std::vector<tracks::FoundEvent> m_events;
};

} // namespace

QWidget* makeTracksPage() {
    return new TracksPage;
}

} // namespace kiloloop::ui
