#include "jobs/bench/bench.h"
#include "ui/panels/job_page.h"
#include "ui/panels/panels.h"
#include "ui/widgets/plot.h"
#include "ui/widgets/theme.h"

namespace kiloloop::ui {
namespace {

class BenchPage : public JobPage {
public:
    BenchPage() {
        m_shape->setEditable(true);
        for (const BenchShape& shape : BenchShape::all()) m_shape->addItem(qt(shape.name));
        m_tail = m_plot->addBars(colour::kLine, "p99.9");
        m_baselines = m_plot->addBars(colour::kSeries[1], "baseline, median");
        m_ours = m_plot->addBars(colour::kSeries[0], "kiloloop, median");
        m_plot->showLegend();
        m_plot->xAxis->setTickLabels(false);
        arrange({m_shape}, rowOf({m_plot}), [this] { start(); });
    }

private:
    void start() {
        job().run([this, shape = m_shape->currentText().toStdString(),
                   chosen = devices()](const Progress& progress) -> Delivery {
            const BenchRequest request{{BenchShape::parse(shape)}, devicesForJob(chosen)[0]};
            return [this, report = runBench(request, progress)] { present(report); };
        });
    }

    void present(const BenchReport& report) {
        const auto labels = QSharedPointer<QCPAxisTickerText>::create();
        for (QCPBars* bars : {m_tail, m_baselines, m_ours}) bars->data()->clear();
        double place = 0;
        double slowestMedian = 0;
        for (const BenchResult& result : report.results) {
            const bool ours = result.backend == "cpu" || result.backend == "cublas" || result.backend == "resident";
            slowestMedian = std::max(slowestMedian, result.latency.p50);
            m_tail->addData(++place, result.latency.p999);
            (ours ? m_ours : m_baselines)->addData(place, result.latency.p50);
            labels->addTick(place, qt(result.backend + ' ' + std::string{nameOf(result.precision)}) +
                                       QString::asprintf(": %.2f×\n%.1f µs; p99.9 %.0f", report.speedUp(result),
                                                         result.latency.p50, result.latency.p999));
        }
        m_plot->xAxis->setTicker(labels);
        m_plot->xAxis->setTickLabels(true);
        m_plot->xAxis->setRange(0, place + 0.6);
        Plot::fitFromZero(*m_plot->yAxis);
        // A long tail runs off the top, or it would flatten the medians.
        m_plot->yAxis->setRangeUpper(std::min(m_plot->yAxis->range().upper, 3 * slowestMedian));
        m_plot->clearItems();
        m_plot->addMark(m_plot->yAxis, report.results.front().floorMicroseconds, "floor");
        m_plot->redraw();
        job().notice().tell(qt(report.hardware));
    }

    QComboBox* m_shape = named("shape", new QComboBox, "A named shape, or ROWSxCOLUMNS");
    Plot* m_plot = new Plot{{}, "µs a frame"};
    QCPBars* m_tail;
    QCPBars* m_baselines;
    QCPBars* m_ours;
};

} // namespace

QWidget* makeBenchPage() {
    return new BenchPage;
}

} // namespace kiloloop::ui
