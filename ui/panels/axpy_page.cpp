#include "jobs/axpy.h"
#include "ui/panels/job_page.h"
#include "ui/panels/panels.h"
#include "ui/widgets/plot.h"
#include "ui/widgets/theme.h"

namespace kiloloop::ui {
namespace {

class AxpyPage : public JobPage {
public:
    AxpyPage() {
        m_millions->setRange(1, 100000);
        m_millions->setValue(16);
        m_millions->setSuffix(" million elements");
        m_overlap->setRange(1, 64);
        m_overlap->setValue(4);
        m_overlap->setPrefix("overlap ");
        for (const char* phase : {"upload", "compute", "download"})
            m_plot->addBars(colour::kSeries[m_plot->plottableCount()], phase);
        m_plot->showLegend();
        m_plot->yAxis->setRangeReversed(true);
        arrange({m_millions, m_overlap}, rowOf({m_plot}), [this] { start(); });
    }

private:
    void start() {
        const AxpyPlan plan{devices(), static_cast<unsigned>(m_overlap->value())};
        job().run([this, plan,
                   elements = std::size_t{1'000'000} * m_millions->value()](const Progress& progress) -> Delivery {
            return [this, report = testAxpy(elements, plan, progress)] { present(report); };
        });
    }

    void present(const AxpyReport& report) {
        const auto lanes = QSharedPointer<QCPAxisTickerText>::create();
        m_plot->clearItems();
        for (const AxpyPiece& piece : report.timeline) {
            const auto lane = static_cast<double>(piece.partition);
            if (piece.partition % divideUp<std::size_t>(report.partitions, 8) == 0)
                lanes->addTick(lane, qt(piece.device.name()) + QString{" #%1"}.arg(lane));
            for (std::size_t phase = 0; phase < 3; ++phase) {
                if (piece.times[phase] == piece.times[phase + 1]) continue;
                auto* span = new QCPItemRect{m_plot};
                span->setPen({colour::kSeries[phase]});
                span->setBrush(colour::kSeries[phase]);
                span->topLeft->setCoords(1e3 * piece.times[phase], lane - 0.35);
                span->bottomRight->setCoords(1e3 * piece.times[phase + 1], lane + 0.35);
            }
        }
        m_plot->yAxis->setTicker(lanes);
        m_plot->yAxis->setRange(-0.6, static_cast<double>(report.partitions) - 0.4);
        m_plot->xAxis->setRange(0, 1e3 * report.seconds);
        m_plot->redraw();
        job().notice().tell(
            QString::asprintf("%.1f GB/s; %zu elements wrong", report.gigabytesPerSecond(), report.wrong));
    }

    QSpinBox* m_millions = named("elements", new QSpinBox);
    QSpinBox* m_overlap = named("overlap", new QSpinBox, "Partitions on each device");
    Plot* m_plot = new Plot{"ms", "partition"};
};

} // namespace

QWidget* makeAxpyPage() {
    return new AxpyPage;
}

} // namespace kiloloop::ui
