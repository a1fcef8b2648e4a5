#include "ui/panels/panels.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/helpers.h"
#include "ui/widgets/notice.h"
#include "ui/widgets/table.h"
#include "ui/widgets/timing_plots.h"

namespace kiloloop::ui {
namespace {

std::vector<TableModel::Column> slowFrameColumns() {
    std::vector<TableModel::Column> columns{
        {"Time", {}}, {"Frame", "The input's count", true}, {"µs", "From arrival to result", true}};
    for (const std::string_view stage : std::span{kStageNames}.subspan(1))
        columns.push_back({qt(stage).replace('_', ' '), "Microseconds", true});
    columns.push_back({"Events within half a second", {}});
    return columns;
}

class TimingPanel : public QWidget {
public:
    explicit TimingPanel(EngineLink& link) : m_link(link), m_feed(kRedrawPeriod, [this] { return planLook(); }) {
        auto* view = named("view", new QComboBox);
        view->addItems({"Stages and histogram", "Slowest frames"});
        auto* plots = new QWidget;
        QBoxLayout* both = rowOf({m_stages, m_histogram});
        both->setStretch(0, 5);
        both->setStretch(1, 3);
        plots->setLayout(both);
        auto* pages = new QStackedWidget;
        pages->addWidget(plots);
        pages->addWidget(m_slowest);
        connect(view, &QComboBox::currentIndexChanged, pages, &QStackedWidget::setCurrentIndex);
        QBoxLayout* column = columnIn(this);
        column->addLayout(rowOf(
            {view, m_notice, nullptr,
             makeButton("Reset", "Clear the percentiles and the slowest frames", [this] { reset(); }),
             makeButton("Export CSV…", "The last ten seconds' frames, and the slowest", [this] { exportCsv(); })}));
        column->addWidget(pages, 1);
        findChild<QWidget*>("Reset")->setHidden(link.replays());
        connect(&link, &EngineLink::statusChanged, this, &TimingPanel::askForHistogram);
    }

private:
    /// The history is gathered while the panel is hidden too, so that it has the late frame when someone comes to look.
    Task planLook() {
        const LoopSummary& loop = m_link.selected();
        const int columns = m_stages->isVisible() ? m_stages->yAxis->axisRect()->width() : 0;
        return [this, loop, columns, now = m_link.now(), folder = m_link.folder().path(),
                clearing = std::exchange(m_clearing, false), exportTo = std::exchange(m_exportTo, {}),
                events = m_exportEvents]() -> Delivery {
            if (m_ring.aim(folder, ringName(loop.name, Ring::Timing), RingFollower::From::Oldest) || clearing)
                m_history.clear();
            m_ring.catchUp([this](std::span<const double> record, double /*acquired*/) { m_history.add(record); });

            const std::string csv = exportTo.empty() ? "" : m_history.toCsv(loop.name, *events);
            return [=, this, frames = columns > 0 ? m_history.worstOfEach(columns, now) : std::vector<TimingRecord>{},
                    slowest = m_history.slowest()] {
                const double rate = loop.rateHz;
                if (columns > 0) m_stages->present(frames, now, rate > 0 ? 1e6 / rate : 0, qtList(loop.devices));
                if (m_slowest->isVisible() && std::exchange(m_listed, slowest) != slowest) listSlowest(slowest);
                if (!csv.empty()) m_notice->attempt([&] { writeFile(exportTo, csv, Overwrite::Allow); });
            };
        };
    }

    void listSlowest(const std::vector<TimingRecord>& frames) {
        std::vector<TableModel::Row> rows;
        for (const TimingRecord& frame : frames) {
            const double time = frame[timing_record::kUnixSeconds];
            QStringList cells{clockTime(time), QString::number(frame[timing_record::kNumber], 'f', 0),
                              QString::number(frame[timing_record::kLatency], 'f', 1)};
            for (std::size_t stage = 1; stage < kStageNames.size(); ++stage)
                cells << QString::number(frame[timing_record::kStages + stage], 'f', 1);
            rows.push_back({cells[0] + cells[1], cells << qt(eventsNear(m_link.events(), time)), {}});
        }
        m_slowest->setRows(rows);
    }

    void askForHistogram() {
        m_listed.reset(); // Events near them may have come since.
        if (!m_link.hasLoops() || !m_link.live()) return m_histogram->present({}, {});
        if (!m_histogram->isVisible() || std::exchange(m_asking, true)) return;
        m_link.send("histogram", {}, this, [this](const EngineLink::Answer& answer) {
            m_asking = false;
            std::vector<Histogram::Bin> bins;
            for (const Json& bin : fieldOf(answer.fields, "bins"))
                bins.push_back({bin.at(0).get<double>(), bin.at(1).get<std::uint64_t>()});
            m_histogram->present(bins, m_link.selected().latency);
        });
    }

    void reset() {
        m_link.send("reset", {}, this, [this](const EngineLink::Answer& answer) {
            m_notice->complain(answer.refusal);
            m_clearing = true;
        });
    }

    void exportCsv() {
        pickPath(this, Pick::NewFile, "Export the timing", "CSV (*.csv)", [this](const Path& file) {
            m_exportTo = file;
            m_exportEvents = std::make_shared<const std::map<std::uint64_t, Event>>(m_link.events());
        });
    }

    EngineLink& m_link;
    StagePlot* m_stages = new StagePlot;
    LatencyHistogram* m_histogram = new LatencyHistogram;
    Table* m_slowest = named("slowest", new Table{slowFrameColumns()});
    Notice* m_notice = new Notice;
    std::optional<std::vector<TimingRecord>> m_listed;
    bool m_asking = false;
    bool m_clearing = false;
    Path m_exportTo;
    std::shared_ptr<const std::map<std::uint64_t, Event>> m_exportEvents;
    // Only the feed's worker thread uses these.
    RingWatch m_ring;
    TimingHistory m_history;
    Feed m_feed;
};

} // namespace

QWidget* makeTimingPanel(EngineLink& link) {
    return new TimingPanel{link};
}

} // namespace kiloloop::ui
