#include "config/typed_value.h"
#include "service/calibrating/measuring_fields.h"
#include "ui/calibrate/loop_maker.h"
#include "ui/calibrate/simulator_controls.h"
#include "ui/maps/map_canvas.h"
#include "ui/models/loop_facts.h"
#include "ui/models/loop_image.h"
#include "ui/panels/panels.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/job_bar.h"
#include "ui/widgets/plot.h"
#include "ui/widgets/theme.h"

namespace kiloloop::ui {
namespace {

/// The loops from a camera to a mirror that the selected one is among. One that is missing has no name.
struct Chain {
    static Chain around(const EngineLink& link) {
        const LoopSummary& selected = link.selected();
        const auto among = [](const std::string& stream, const LoopSummary& loop) {
            return std::ranges::count(loop.inputs, stream) != 0;
        };
        Chain chain;
        for (const LoopSummary& loop : link.loops()) {
            const bool neighbour =
                among(outputOf(selected), loop) || (selected.mirror && among(outputOf(loop), selected));
            if (loop.control && (&loop == &selected || (neighbour && !selected.control))) chain.control = loop;
        }
        if (!selected.mirror || chain.control.control) chain.camera = chain.control.control ? chain.control : selected;
        const LoopSummary* ahead =
            chain.camera.inputs.empty() ? nullptr : writerOf(link.status(), chain.camera.inputs[0]);
        if (ahead != nullptr && (ahead->kind == "slopes" || ahead->kind == "extract")) chain.camera = *ahead;
        return chain;
    }

    /// The one that takes the reference.
    const LoopSummary& last() const { return control.control ? control : camera; }

    LoopSummary camera;
    LoopSummary control;
};

std::string firstSensorKey(const LoopSummary& loop, std::string_view key) {
    return sensorKey(loop, loop.inputs.empty() ? "" : loop.inputs[0], key);
}

/// As opposed to slopes or coefficients, which have no dark.
bool readsCamera(const LoopSummary& loop, const StreamFolder& folder) {
    const auto has = [&](const char* key) {
        return !loop.setting(firstSensorKey(loop, key)).is_null() && loop.setting(firstSensorKey(loop, key)) != false;
    };
    if (has("grid") || has("dark") || has("normalize")) return true;
    try {
        const Stream input{folder, loop.inputs.at(0), Stream::Access::Look};
        return isInteger(input.layout().type);
    } catch (const std::exception&) {
        return false;
    }
}

/// From a dark bench to a closed loop, a step to a line.
class CalibrationPanel : public QWidget {
public:
    explicit CalibrationPanel(EngineLink& link) : m_link(link), m_dark(link), m_reference(link), m_modes(link) {
        m_cut->setPlaceholderText("cut");
        m_amplitude->setPlaceholderText("amplitude");
        QPushButton* folder =
            makeButton("Folder…", "Where calibrations are kept; at first, the working folder", [this] {
                pickPath(this, Pick::Folder, "Where to keep calibrations", {},
                         [this](const Path& picked) { m_folder = picked; });
            });
        m_steps = {
            {{"Simulator", m_simulator},
             {"Make a loop", m_maker},
             {"Open the loop", step("Open", "The mirror holds its shape", [this] { command("open"); })},
             {"Light off", step("Take dark", "Averages 100 frames, with the shutter shut", [this] { take("dark"); })},
             {"Flatten",
              step("Zero the mirror", "Takes the loop's last correction off the mirror", [this] { command("zero"); })},
             {"Light on",
              step("Take reference", "Averages 100 frames of a flat wavefront, which the loop will then aim for",
                   [this] { take("reference"); })},
             {"Poke", step("Calibrate", "Measures the delay and the response, inverts, checks and loads",
                           [this] { calibrate(); }, {m_amplitude, m_cut, folder})},
             {"On sky", step("Close", "Lets the loop drive its mirror", [this] { command("close"); })}}};
        auto* steps = named("steps", new QWidget);
        steps->setLayout(m_form);
        steps->setFixedWidth(fontMetrics().horizontalAdvance('n') * 50);
        m_form->setContentsMargins({});
        m_form->setVerticalSpacing(2);
        for (const auto& [label, widget] : m_steps) m_form->addRow(new QLabel{label}, widget);

        Plot::makeLogarithmic(*m_singularValues->yAxis);
        m_singularValues->addLine(colour::kSeries[0]);
        m_pictures[2]->request().palette = Palette::Diverging;
        auto* body = new QGridLayout;
        body->setSpacing(3);
        body->addWidget(steps, 0, 0, 2, 1);
        for (int i = 0; const char* title : {"Dark", "Reference", "First mode", "Singular values"}) {
            body->addWidget(makeHeading(title), 0, i + 1);
            body->addWidget(i < 3 ? static_cast<QWidget*>(m_pictures[i]) : m_singularValues, 1, i + 1);
            body->setColumnStretch(++i, 1);
        }
        body->setRowStretch(1, 1);
        QBoxLayout* column = columnIn(this);
        column->addLayout(body, 1);
        column->addWidget(m_answers);
        column->addWidget(m_job.get());
        connect(&link, &EngineLink::statusChanged, this, &CalibrationPanel::follow);
        connect(&link, &EngineLink::openingEveryLoop, this, [this] { m_job->cancel(); });
        connect(&link, &EngineLink::engineChanged, this, [this] { m_shown.reset(); });
    }

private:
    enum Step : std::uint8_t {
        SimulatorStep,
        MakeStep,
        OpenStep,
        DarkStep,
        ZeroStep,
        ReferenceStep,
        PokeStep,
        CloseStep,
        StepCount
    };

    static QWidget* step(const QString& text, const QString& tip, const std::function<void()>& act,
                         std::initializer_list<QWidget*> others = {nullptr}) {
        auto* line = new QWidget;
        QBoxLayout* row = rowOf(others);
        row->insertWidget(0, makeButton(text, tip, act));
        line->setLayout(row);
        return line;
    }

    void startOver() {
        m_answers->clear();
        if (!m_job->running()) m_job->notice().tell({});
        m_maker->suggest(m_chain.camera.kind == "slopes" ? outputOf(m_chain.camera) : "");
        const std::optional<Bounds> stroke = strokeBoundsOf(m_chain.control);
        m_amplitude->setText(stroke ? QString::number(stroke->range() / 40, 'g', 2) : "");
        m_cut->clear();
        presentSingularValues({});
    }

    void follow() {
        if (!m_link.live()) return;
        m_chain = Chain::around(m_link);
        const LoopSummary& control = m_chain.control;
        if (const std::string shown = m_chain.camera.name + '/' + control.name + '/' + outputOf(control);
            std::exchange(m_shown, shown) != shown)
            startOver();
        if (!isVisible()) return;
        const bool drives = control.control.has_value();
        const bool camera = readsCamera(m_chain.camera, m_link.folder());
        const bool calibrated = drives && control.control->modes != 0;
        const std::array<bool, StepCount> applies{
            m_link.status().simulator.has_value(), !drives, drives, camera, drives,
            !m_chain.last().name.empty(),          drives,  drives};
        const std::array<bool, StepCount> done{
            false,
            false,
            !control.closed(),
            m_chain.camera.setting(firstSensorKey(m_chain.camera, "dark")).is_string(),
            strokeUsedBy(control) == 0,
            m_chain.last().setting(firstSensorKey(m_chain.last(), "reference")).is_string(),
            calibrated,
            control.closed()};
        for (int number = 0, index = 0; index < StepCount; ++index) {
            const auto& [label, widget] = m_steps[index];
            m_form->setRowVisible(widget, applies[index]);
            const QString prefix = index != SimulatorStep && applies[index] ? QString{"%1  "}.arg(++number) : "";
            static_cast<QLabel*>(m_form->labelForField(widget))->setText(prefix + label + (done[index] ? " ✔" : ""));
            widget->setEnabled(!m_job->running() && (index < OpenStep || control.closed() == (index == OpenStep)) &&
                               (index != CloseStep || calibrated));
        }
        m_pictures[0]->showStill(m_dark.of(m_chain.camera, firstSensorKey(m_chain.camera, "dark")),
                                 camera ? "Not taken" : "Slopes need none");
        m_pictures[1]->showStill(m_reference.of(m_chain.last(), firstSensorKey(m_chain.last(), "reference")),
                                 "Not taken");
        m_pictures[2]->showStill(m_modes.of(control, "modes", 0), calibrated ? "" : "Not calibrated");
    }

    void command(const char* name) {
        m_job->notice().tell({});
        m_answers->send(name, {{"loop", m_chain.control.name}});
    }

    /// `summary` says what the answer means, and shows whatever else it holds.
    void run(SimulatorControls::Scene scene, const Json& request, const QString& doing,
             const std::function<QString(const Json&)>& summary) {
        m_answers->clear();
        m_job->run([=, this, staging = m_simulator->stage(scene),
                    &session = m_link.session()](const Progress& progress) -> Delivery {
            const Json answer = staging([&] {
                progress.report(0, doing.toStdString());
                return askWithProgress(session, request, progress);
            });
            return [=, this] {
                const QString warnings = EngineLink::Answer{answer}.complaint();
                warnings.isEmpty() ? m_job->notice().tell(summary(answer))
                                   : m_job->notice().complain(summary(answer) + ' ' + warnings);
                m_link.refresh();
            };
        });
        follow();
    }

    void take(const std::string& what) {
        const bool dark = what == "dark";
        run(dark ? SimulatorControls::Scene::Dark : SimulatorControls::Scene::Calm,
            {{"command", "take"}, {"loop", (dark ? m_chain.camera : m_chain.last()).name}, {"what", what}}, "Averaging",
            [what](const Json& /*answer*/) { return qt("Took the " + what + '.'); });
    }

    void calibrate() {
        if (m_amplitude->text().isEmpty())
            return m_job->notice().complain("Give the amplitude of the pokes, in the mirror's units.");
        const Path out =
            m_folder / QDateTime::currentDateTime().toString("'calibration-'yyyyMMdd-HHmmss").toStdString();
        Json request{{"command", "calibrate"},
                     {"loop", m_chain.control.name},
                     {"amplitude", parseTypedValue(m_amplitude->text().toStdString())},
                     {"out", out.string()}};
        if (!m_cut->text().isEmpty()) request["cut"] = parseTypedValue(m_cut->text().toStdString());
        run(SimulatorControls::Scene::Calm, request, "Calibrating", [this](const Json& answer) {
            presentSingularValues(answer);
            return QString{"Loaded %1 modes, with a report in %2. %3"}
                .arg(answer["modes"].get<int>())
                .arg(qt(textOf(answer["folder"])), qt(describeResponse(answer)));
        });
    }

    void presentSingularValues(const Json& answer) {
        QList<double> shares;
        for (const Json& value : fieldOf(answer, "singular_values"))
            shares << value.get<double>() / answer["singular_values"][0].get<double>();
        m_singularValues->graph(0)->setData(indices(shares.size()), shares, true);
        m_singularValues->xAxis->setRange(0, shares.empty() ? 100 : static_cast<double>(shares.size()));
        m_singularValues->yAxis->setRange(1e-3, 1.5);
        m_singularValues->clearItems();
        if (!shares.empty()) m_singularValues->addMark(m_singularValues->xAxis, answer["modes"].get<double>(), "kept");
        m_singularValues->redraw();
    }

    EngineLink& m_link;
    Chain m_chain;
    /// What the fields were filled for.
    std::optional<std::string> m_shown;
    Path m_folder = std::filesystem::current_path();
    LoopImage m_dark, m_reference, m_modes;
    AnswerLine* m_answers = new AnswerLine{m_link};
    SimulatorControls* m_simulator = new SimulatorControls{m_link, *m_answers};
    LoopMaker* m_maker = new LoopMaker{m_link, *m_answers};
    QLineEdit* m_amplitude =
        named("amplitude", new QLineEdit, "How far each actuator is pushed and pulled, in the mirror's units");
    QLineEdit* m_cut = named("cut", new QLineEdit,
                             "Modes under this share of the largest singular value are left out; 0.07 if it is empty");
    QFormLayout* m_form = new QFormLayout;
    std::array<std::pair<QString, QWidget*>, StepCount> m_steps;
    std::array<MapCanvas*, 3> m_pictures{named("darkPicture", new MapCanvas{200ms}), new MapCanvas{200ms},
                                         new MapCanvas{200ms}};
    Plot* m_singularValues = new Plot{{}, {}};
    std::unique_ptr<JobBar> m_job = std::make_unique<JobBar>();
};

} // namespace

QWidget* makeCalibrationPanel(EngineLink& link) {
    return new CalibrationPanel{link};
}

} // namespace kiloloop::ui
