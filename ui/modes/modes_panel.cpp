#include "realtime/telemetry.h"
#include "ui/maps/map_canvas.h"
#include "ui/models/ring_watch.h"
#include "ui/modes/filters_in_force.h"
#include "ui/modes/gain_blocks.h"
#include "ui/modes/mode_plots.h"
#include "ui/panels/panels.h"
#include "ui/widgets/helpers.h"

namespace kiloloop::ui {
namespace {

/// One loop's rings and what they have shown. For the worker thread.
struct WatchedLoop {
    void catchUp(const std::string& folder, const LoopSummary& loop) {
        const auto aim = [&](RingWatch& watch, Ring ring) {
            return watch.aim(folder, ringName(loop.name, ring), RingFollower::From::Oldest);
        };
        if (aim(residual, Ring::Residual)) history = {};
        if (aim(filter, Ring::Filter)) learned.clear();
        aim(applied, Ring::Applied);
        aim(closed, Ring::Closed);
        residual.catchUp(std::bind_front(&ModeHistory::addResidual, &history));
        applied.catchUp(std::bind_front(&ModeHistory::addApplied, &history));
        closed.catchUp(
            [this](std::span<const double> flag, double acquired) { history.addClosed(flag[0] != 0, acquired); });
        filter.catchUp(
            [this](std::span<const double> taps, double /*acquired*/) { learned.assign(taps.begin(), taps.end()); });
        history.settle(loop.closed());
    }

    RingWatch residual, applied, closed, filter;
    ModeHistory history;
    std::vector<double> learned;
};

class ModesPanel : public QWidget {
public:
    ModesPanel(EngineLink& link, Preferences& preferences)
        : m_link(link), m_filters(link), m_modes(link), m_feed(250ms, [this] { return planLook(); }) {
        m_mode->setPrefix("Mode ");
        m_delay->setRange(1, 100);
        m_delay->setValue(2);
        m_delay->setDecimals(1);
        m_delay->setPrefix("Delay ");
        m_delay->setToolTip("In frames. The loop has no 'delay', so the plots assume this one");
        m_shape->request().palette = Palette::Diverging;
        QBoxLayout* header = rowOf({m_mode, m_delay});
        for (const auto& [label, tuning] :
             {std::pair{"Plain integrator", "off"}, {"Tune the gains", "gains"}, {"Predict", "predict"}}) {
            header->addWidget(m_tunings[tuning] =
                                  makeButton(label, QString{"Set 'tuning' to %1"}.arg(tuning), [this, tuning = tuning] {
                                      m_answers->send("set", {{"values", Json{{"tuning", tuning}}}});
                                  }));
        }
        header->addWidget(m_benefit, 1);
        auto* body = new QGridLayout;
        body->setSpacing(3);
        body->addWidget(m_residuals, 0, 0, 2, 1);
        addChoice(*body, 1, preferences, "gainView",
                  {{"Gains in force", m_gains}, {"Adjust blocks of modes", m_blocks}});
        addChoice(*body, 2, preferences, "spectrumView",
                  {{"The mode's rejection", m_rejection}, {"The mode's spectra", m_power}});
        body->addWidget(m_shape, 0, 3, 2, 1);
        for (int column = 0; const int share : {28, 24, 33, 15}) body->setColumnStretch(column++, share);
        QBoxLayout* column = columnIn(this);
        column->addLayout(header);
        column->addWidget(m_answers);
        column->addLayout(body, 1);
    }

private:
    static constexpr std::size_t kKeptLoops = 8;

    void addChoice(QGridLayout& body, int column, Preferences& preferences, const QString& name,
                   const std::vector<std::pair<QString, QWidget*>>& views) {
        auto* choice = named(name, new QComboBox);
        auto* pages = new QStackedWidget;
        for (const auto& [label, view] : views) {
            choice->addItem(label);
            pages->addWidget(view);
        }
        connect(choice, &QComboBox::currentIndexChanged, pages, &QStackedWidget::setCurrentIndex);
        preferences.bind(*choice);
        body.addWidget(choice, 0, column);
        body.addWidget(pages, 1, column);
    }

    PlantModel plantOf(const LoopSummary& loop) const {
        const TuningStatus tuning = loop.tuning.value_or(TuningStatus{});
        const double assumed = loop.control ? loop.control->delay.value_or(m_delay->value()) : m_delay->value();
        return {std::max(tuning.opticalGain.value_or(1), PlantModel::kMinOpticalGain), tuning.delay.value_or(assumed)};
    }

    /// The rings are followed while the panel is hidden too, so that it knows the open loop when someone comes to look.
    Task planLook() {
        const LoopSummary& loop = m_link.selected();
        if (isVisible()) m_blocks->refresh();
        return [this, loop, visible = isVisible(), mode = m_mode->value(), delay = plantOf(loop).delay,
                folder = m_link.folder().path()]() -> Delivery {
            if (!loop.control) return [this, loop] { present(loop, {}, {}); };
            if (m_watched.size() == kKeptLoops && !m_watched.contains(loop.name)) m_watched.erase(m_watched.begin());
            WatchedLoop& watched = m_watched[loop.name];
            watched.catchUp(folder, loop);
            if (!visible) return {};
            return [this, loop, view = watched.history.view(mode, delay), learned = watched.learned] {
                present(loop, view, learned);
            };
        };
    }

    void present(const LoopSummary& loop, const ModeHistory::View& view, std::span<const double> learned) {
        if (!isVisible()) return;
        const std::size_t modes = loop.control ? loop.control->modes : 0;
        m_benefit->setText(!loop.control ? "Select a control loop."
                           : modes == 0  ? "The loop has yet to be calibrated."
                                         : qt(describeTuning(loop)));
        m_benefit->setToolTip(m_benefit->text());
        for (const auto& [tuning, button] : m_tunings) {
            button->setVisible(!m_link.replays());
            button->setEnabled(modes != 0 && loop.setting("tuning") != tuning);
        }
        m_delay->setVisible(loop.control && !loop.control->delay);
        m_mode->setMaximum(std::max(static_cast<int>(modes) - 1, 0));
        const int mode = m_mode->value();
        m_shape->showStill(modes != 0 ? m_modes.of(loop, "modes", mode) : nullptr,
                           modes != 0 && loop.setting("modes").is_null() ? "Each mode is one actuator." : "");

        const std::vector<Filter> filters = m_filters.of(loop, m_blocks->gains(), learned);
        m_residuals->present(view, mode);
        if (m_gains->isVisible()) m_gains->present(filters, plantOf(loop), mode);
        (m_power->isVisible() ? m_power : m_rejection)
            ->present(view, modes != 0 ? &filters[mode] : nullptr, plantOf(loop), std::max(loop.rateHz, 1.0));
    }

    EngineLink& m_link;
    FiltersInForce m_filters;
    LoopImage m_modes;
    QSpinBox* m_mode = named("mode", new QSpinBox);
    QDoubleSpinBox* m_delay = new QDoubleSpinBox;
    std::map<std::string, QPushButton*> m_tunings;
    QLabel* m_benefit = named("benefit", makeLabel());
    AnswerLine* m_answers = new AnswerLine{m_link};
    ResidualPlot* m_residuals = named("rms", new ResidualPlot{std::bind_front(&QSpinBox::setValue, m_mode)});
    GainPlot* m_gains = named("gains", new GainPlot{std::bind_front(&QSpinBox::setValue, m_mode)});
    GainBlocks* m_blocks = new GainBlocks{m_link, *m_answers};
    SpectrumPlot* m_rejection = named("rejection", new SpectrumPlot{SpectrumPlot::Shows::Rejection});
    SpectrumPlot* m_power = named("spectra", new SpectrumPlot{SpectrumPlot::Shows::Power});
    MapCanvas* m_shape = named("shape", new MapCanvas{100ms});
    /// Only the feed's worker thread uses it.
    std::map<std::string, WatchedLoop> m_watched;
    Feed m_feed;
};

} // namespace

QWidget* makeModesPanel(EngineLink& link, Preferences& preferences) {
    return new ModesPanel{link, preferences};
}

} // namespace kiloloop::ui
