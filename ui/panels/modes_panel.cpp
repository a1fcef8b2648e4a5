#include "calibration/spectrum.h"
#include "controller/filter.h"
#include "parallel/executor.h"
#include "realtime/telemetry.h"
#include "ui/models/mode_history.h"
#include "ui/models/ring_watch.h"
#include "ui/panels/panels.h"
#include "ui/widgets/helpers.h"
#include "ui/widgets/notice.h"
#include "ui/widgets/plot.h"
#include "ui/widgets/slider.h"
#include "ui/widgets/theme.h"

namespace kiloloop::ui {
namespace {

constexpr int kBlocks = 6;
constexpr int kFullGain = 100;

class ModesPanel : public QWidget {
public:
    explicit ModesPanel(EngineLink& link) : m_link(link), m_feed(200ms, [this] { return planLook(); }) {
        m_bars = m_rms->addBars(colour::kSeries[0]);
        m_rms->setToolTip("Click a mode to see its spectrum.");
        connect(m_rms, &Plot::mousePress, this, [this](QMouseEvent* event) {
            m_mode->setValue(qRound(m_rms->xAxis->pixelToCoord(event->position().x())));
        });
        Plot::makeLogarithmic(*m_spectrum->xAxis);
        Plot::makeLogarithmic(*m_spectrum->yAxis);
        m_spectrum->addLine(colour::kSeries[1], "open");
        m_spectrum->addLine(colour::kSeries[0], "closed");
        m_spectrum->addLine(colour::kText, "closed, predicted")->setPen({colour::kText, 0, Qt::DotLine});
        m_spectrum->showLegend();
        m_mode->setPrefix("Mode ");
        m_delay->setRange(1, 100);
        m_delay->setValue(2);
        m_delay->setDecimals(1);
        m_delay->setPrefix("Delay ");
        m_delay->setSuffix(" frames");
        m_delay->setToolTip("For the prediction: from a frame to the first that shows its command");

        auto* sliders = new QGridLayout;
        sliders->setVerticalSpacing(0);
        sliders->setRowStretch(kBlocks + 1, 1);
        sliders->addWidget(new QLabel{"Gains of blocks of modes"}, 0, 0, 1, 2);
        for (int block = 0; block < kBlocks; ++block) {
            Slider* slider = m_sliders[block] = named(QString{"block%1"}.arg(block), new Slider{2 * kFullGain},
                                                      "These modes' mean factor on the loop's gain, from 0 to 2");
            slider->setFixedWidth(80);
            connect(slider, &QSlider::valueChanged, this, [this, block](int value) { setBlock(block, value); });
            sliders->addWidget(m_labels[block] = new QLabel, block + 1, 0);
            sliders->addWidget(slider, block + 1, 1);
        }
        QBoxLayout* body = rowOf({m_rms, m_spectrum});
        body->setStretch(0, 1);
        body->setStretch(1, 1);
        body->insertLayout(0, sliders);
        QBoxLayout* header = rowOf({m_notice, nullptr, m_mode, m_delay});
        header->setStretch(0, 100);
        QBoxLayout* column = columnIn(this);
        column->addLayout(header);
        column->addLayout(body, 1);
    }

private:
    parallel::Range modesOf(int block) const { return parallel::upTo(m_gains.size()).part(block, kBlocks); }

    Task planLook() {
        const LoopSummary& loop = m_link.selected();
        if (isVisible() && m_link.live()) askForGains(loop);
        return
            [this, loop, visible = isVisible(), mode = m_mode->value(), folder = m_link.folder().path()]() -> Delivery {
                if (m_ring.aim(folder, ringName(loop.name, Ring::Residual), RingFollower::From::Now)) m_history = {};
                m_ring.catchUp([this](std::span<const double> residual) { m_history.add(residual); });
                m_history.setClosed(loop.closed());
                if (!visible) return {};
                return [this, loop, view = m_history.view(mode)] { present(loop, view); };
            };
    }

    void askForGains(const LoopSummary& loop) {
        if (!loop.control) return showGains({});
        if (m_pending != 0) return;
        ++m_pending;
        m_link.send("gains", {}, this, [this](const EngineLink::Answer& answer) {
            if (--m_pending == 0)
                showGains(answer.refusal.isEmpty() ? answer.fields.at("gains").get<std::vector<double>>()
                                                   : std::vector<double>{});
        });
    }

    void showGains(const std::vector<double>& gains) {
        m_gains = gains;
        for (int block = 0; block < kBlocks; ++block) {
            const parallel::Range modes = modesOf(block);
            const double mean = meanGain(modes);
            m_labels[block]->setText(
                modes.size() > 0 ? QString::asprintf("%ld–%ld  ×%.2f", modes.begin, modes.end - 1, mean) : "");
            m_sliders[block]->setEnabled(modes.size() > 0);
            m_sliders[block]->present(qRound(mean * kFullGain));
        }
    }

    double meanGain(parallel::Range modes) const {
        double mean = 0;
        for (auto mode = modes.begin; mode < modes.end; ++mode)
            mean += m_gains[mode] / static_cast<double>(modes.size());
        return mean;
    }

    /// In proportion, so that a mode that was switched off stays off.
    void setBlock(int block, int value) {
        const double mean = meanGain(modesOf(block));
        for (auto mode = modesOf(block).begin; mode < modesOf(block).end; ++mode)
            m_gains[mode] = value / double{kFullGain} * (mean > 0 ? m_gains[mode] / mean : 1);
        ++m_pending;
        m_link.send("gains", {{"gains", m_gains}}, this, [this](const EngineLink::Answer& answer) {
            --m_pending;
            m_refusal = answer.complaint();
        });
    }

    void present(const LoopSummary& loop, const ModeHistory::View& view) {
        if (!m_refusal.isEmpty()) m_notice->complain(m_refusal);
        if (m_refusal.isEmpty())
            m_notice->tell(!loop.control                  ? "Select a control loop."
                           : loop.tuning && loop.closed() ? qt(describeTuning(loop))
                           : view.open.empty()            ? "Open the loop for a moment to compare."
                                                          : "");
        m_mode->setMaximum(loop.control ? std::max(static_cast<int>(loop.control->modes) - 1, 0) : 0);
        m_bars->setData(indices(view.rms.size()), view.rms, true);
        m_rms->xAxis->setRange(-1, static_cast<double>(view.rms.size()));
        Plot::fitFromZero(*m_rms->yAxis);
        m_rms->clearItems();
        m_rms->addMark(m_rms->xAxis, m_mode->value(), QString::number(m_mode->value()));
        m_rms->redraw();

        const int mode = m_mode->value();
        const bool active = loop.setting("active_modes").is_null() || loop.setting("active_modes") > mode;
        const double modalGain = mode < std::ssize(m_gains) ? m_gains[mode] : 1;
        const Filter model =
            Filter::integrator(active ? loop.settings.value("gain", 0.0) * modalGain : 0,
                               loop.setting("leak").is_number() ? loop.settings.value("leak", 0.0) : 0);
        // The model is of the integrator alone.
        const bool modelled =
            !loop.tuning && loop.setting("numerator").is_null() && loop.setting("denominator").is_null();
        m_spectrum->graph(2)->setVisible(modelled);
        const double rate = std::max(loop.rateHz, 1.0);
        for (int curve = 0; curve < 3; ++curve) {
            const QList<double>& power = curve == 1 ? view.closed : view.open;
            m_spectrum->graph(curve)->data()->clear();
            for (int bin = 1; bin < power.size(); ++bin) {
                const double cycles = bin / double{ModeHistory::kSegment};
                m_spectrum->graph(curve)->addData(
                    cycles * rate,
                    power[bin] / rate * (curve == 2 ? model.rejection({.delay = m_delay->value()}, cycles) : 1));
            }
        }
        m_spectrum->rescaleAxes();
        m_spectrum->redraw();
    }

    EngineLink& m_link;
    Plot* m_rms = named("rms", new Plot{"mode", "residual, rms"});
    QCPBars* m_bars = nullptr;
    Plot* m_spectrum = named("spectrum", new Plot{"Hz", "power / Hz"});
    QSpinBox* m_mode = new QSpinBox;
    QDoubleSpinBox* m_delay = new QDoubleSpinBox;
    std::array<Slider*, kBlocks> m_sliders{};
    std::array<QLabel*, kBlocks> m_labels{};
    Notice* m_notice = new Notice;
    std::vector<double> m_gains;
    QString m_refusal;
    int m_pending = 0;
    // Only the feed's worker thread uses these.
    RingWatch m_ring;
    ModeHistory m_history;
    Feed m_feed;
};

} // namespace

QWidget* makeModesPanel(EngineLink& link) {
    return new ModesPanel{link};
}

} // namespace kiloloop::ui
