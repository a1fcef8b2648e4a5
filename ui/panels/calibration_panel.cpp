#include "control/configuration.h"
#include "image/fits.h"
#include "optics/inversion.h"
#include "optics/response.h"
#include "ui/panels/panels.h"
#include "ui/widgets/image_field.h"
#include "ui/widgets/job_bar.h"
#include "ui/widgets/plot.h"
#include "ui/widgets/theme.h"

namespace kiloloop::ui {
namespace {

constexpr std::size_t kAveragedFrames = 100;

/// From a dark bench to a control loop that is ready to close, a step to a line.
class CalibrationPanel : public QWidget {
public:
    explicit CalibrationPanel(EngineLink& link) : m_link(link) {
        m_cut->setRange(0.001, 0.999);
        m_cut->setDecimals(3);
        m_cut->setSingleStep(0.01);
        m_cut->setValue(0.1);
        m_amplitude->setPlaceholderText("amplitude");
        m_stroke->setPlaceholderText("stroke");
        m_load = makeButton(
            "Save and load",
            "Saves the images in a folder and gives them to the mirror's loop, or to a new one, which starts open",
            [this] { save(); });
        auto* form = new QFormLayout;
        form->setVerticalSpacing(2);
        form->addRow("Sensor, mirror", rowOf({m_sensor, m_mirror}));
        form->addRow("1  Light off",
                     rowOf({makeButton("Take dark", "For a camera; slopes need none", [this] { average(Role::Dark); }),
                            m_normalize}));
        form->addRow("2  Light on", rowOf({makeButton("Take reference", "The frame that the loop will drive towards",
                                                      [this] { average(Role::Reference); }),
                                           m_taken}));
        form->addRow("3  Poke",
                     rowOf({m_amplitude, makeButton("Measure", "Pokes the mirror, which must be open, and puts it back",
                                                    [this] { measure(); })}));
        form->addRow("4  Cut", rowOf({m_cut, m_kept}));
        form->addRow("5  Stroke", rowOf({m_stroke, m_load}));
        Plot::makeLogarithmic(*m_plot->yAxis);
        m_plot->addLine(colour::kSeries[0]);
        m_plot->setToolTip("Click to put the cut there.");
        auto* steps = new QWidget;
        steps->setLayout(form);
        steps->setMaximumWidth(400);
        form->setContentsMargins({});
        QBoxLayout* body = rowOf({steps, m_plot});
        body->setStretch(1, 1);
        QBoxLayout* column = columnIn(this);
        column->addLayout(body, 1);
        column->addWidget(m_job.get());

        connect(m_plot, &Plot::mousePress, this,
                [this](QMouseEvent* event) { m_cut->setValue(m_plot->yAxis->pixelToCoord(event->position().y())); });
        connect(m_cut, &QDoubleSpinBox::valueChanged, this, &CalibrationPanel::present);
        connect(m_sensor, &QComboBox::currentTextChanged, this, [this] { startOver({}); });
        connect(m_mirror, &QComboBox::currentTextChanged, this, [this] { startOver(m_images); });
        connect(m_normalize, &QCheckBox::toggled, this, [this] { startOver(withOnlyDark()); });
        connect(&link, &EngineLink::statusChanged, this, &CalibrationPanel::suggest);
        startOver({});
    }

private:
    void suggest() {
        const QJsonValue loop = m_link.selected();
        if (loop["kind"] != "control" || std::exchange(m_suggested, m_link.selectedName()) == m_link.selectedName() ||
            m_inversion)
            return;
        m_sensor->setCurrentText(loop["settings"]["input"].toString());
        m_mirror->setCurrentText(loop["settings"]["output"].toString());
        m_stroke->setText(qt(compactJson(loop["settings"]["stroke"])));
    }

    /// A step makes those after it void, and a job that is under way.
    void startOver(LoopSettings images) {
        ++m_round;
        m_images = std::move(images);
        m_images.flux = m_normalize->isChecked() ? Flux::Summed : Flux::None;
        m_inversion.reset();
        present();
    }

    LoopSettings withOnlyDark() const {
        LoopSettings images{.flux = m_images.flux};
        images[Role::Dark] = m_images[Role::Dark];
        return images;
    }

    void average(Role role) {
        const LoopSettings before = role == Role::Dark ? LoopSettings{} : withOnlyDark();
        m_job->run([=, this, round = m_round, folder = m_link.folder(),
                    sensor = m_sensor->currentText().toStdString()](const Progress& progress) -> Delivery {
            LoopSettings after = before;
            after[role] = ImageSource::taken(SensorReader{folder, sensor, before, progress}.average(kAveragedFrames));
            return [=, this] {
                if (round == m_round) startOver(after);
            };
        });
    }

    void measure() {
        const double amplitude = m_amplitude->text().toDouble();
        if (!(amplitude > 0) || std::isinf(amplitude))
            return m_job->notice().complain("Give the amplitude of the pokes, in the mirror's units.");
        MeasureRequest request{m_mirror->currentText().toStdString(), m_sensor->currentText().toStdString(), amplitude};
        request.calibration = withOnlyDark();
        m_job->run([this, request, round = m_round, folder = m_link.folder()](const Progress& progress) -> Delivery {
            Response response = measureResponse(folder, request, progress);
            const ImageSource stack = ImageSource::taken(std::move(response.stack));
            const Image everyActuator{Stream{folder, request.mirror, Stream::Access::Look}.layout().frameShape(), 1};
            const auto inversion = std::make_shared<const Inversion>(
                folder, Inversion::Inputs{stack, {}, ImageSource::taken(everyActuator)}, progress);
            return [=, this, delay = response.delayFrames] {
                if (round != m_round) return;
                m_response = stack.image;
                m_inversion = inversion;
                m_job->notice().tell(QString{"Measured, with a delay of %1 frames. Now choose the cut."}.arg(delay));
                present();
            };
        });
    }

    void present() {
        m_taken->setText(QString{"%1 dark  %2 reference"}.arg(m_images[Role::Dark] ? "✔" : "no",
                                                              m_images[Role::Reference] ? "✔" : "no"));
        m_load->setEnabled(m_inversion != nullptr);
        m_kept->setText(m_inversion ? QString{"keeps %1 modes"}.arg(m_inversion->modesKept(m_cut->value())) : "");
        QList<double> shares;
        for (const float value : m_inversion ? m_inversion->singularValues() : std::span<const float>{})
            shares << value / m_inversion->singularValues()[0];
        m_plot->graph(0)->setData(indices(shares.size()), shares, true);
        m_plot->xAxis->setRange(0, shares.empty() ? 100 : static_cast<double>(shares.size()));
        m_plot->yAxis->setRange(1e-3, 1.5);
        m_plot->clearItems();
        m_plot->addMark(m_plot->yAxis, m_cut->value(), "cut");
        m_plot->redraw();
    }

    void save() {
        if (m_stroke->text().isEmpty())
            return m_job->notice().complain("Give the stroke: the most that the mirror may move.");
        pickPath(this, Pick::Folder, "Where to keep the calibration", {}, [this](const Path& parent) {
            const Path folder =
                parent / QDateTime::currentDateTime().toString("'calibration-'yyyyMMdd-HHmmss").toStdString();
            if (!m_inversion) return;
            m_job->run([=, this, inversion = m_inversion, response = m_response, images = m_images,
                        cut = m_cut->value()](const Progress&) -> Delivery {
                const auto fileOf = [&](std::string_view name) { return folder / (std::string{name} + ".fits"); };
                inversion->save(folder, cut, Overwrite::Refuse);
                writeFits(fileOf("response"), *response, Overwrite::Refuse);
                // What was measured without them must be used without them.
                QJsonObject values{
                    {"normalize", images.flux == Flux::Summed}, {"normalize_modes", false}, {"alpha", 1}, {"beta", -1}};
                for (const char* key : {"active_modes", "modal_gains", "mask", "pixel_gain", "dark", "reference"})
                    values[key] = QJsonValue{};
                for (const Role role : {Role::Matrix, Role::Modes, Role::Dark, Role::Reference}) {
                    if (images[role]) writeFits(fileOf(keyOf(role)), *images.image(role), Overwrite::Refuse);
                    if (std::filesystem::exists(fileOf(keyOf(role))))
                        values[qt(keyOf(role))] = qt(fileOf(keyOf(role)).string());
                }
                return [=, this] { load(values, qt(folder.string())); };
            });
        });
    }

    void load(QJsonObject values, const QString& folder) {
        values["stroke"] = parseTypedValue(m_stroke->text().toStdString());
        values["kind"] = "control";
        values["input"] = m_sensor->currentText();
        values["output"] = m_mirror->currentText();
        const std::vector<QJsonValue> loops = m_link.loops();
        const auto existing = std::ranges::find_if(
            loops, [&](const QJsonValue& loop) { return loop["settings"]["output"] == m_mirror->currentText(); });
        const QString name = existing != loops.end() ? (*existing)["name"].toString() : m_mirror->currentText();
        m_link.send(existing != loops.end() ? "set" : "add", {{"loop", name}, {"values", values}}, this,
                    [=, this](const EngineLink::Answer& answer) {
                        if (!answer.refusal.isEmpty())
                            return m_job->notice().complain(
                                QString{"Saved in %1, but not loaded. %2"}.arg(folder, answer.refusal));
                        m_link.select(name);
                        m_job->notice().tell(
                            QString{"Saved in %1 and loaded into %2. Now close the loop."}.arg(folder, name));
                    });
    }

    EngineLink& m_link;
    StreamField* m_sensor = named("sensor", new StreamField{m_link}, "The sensor's stream");
    StreamField* m_mirror = named("mirror", new StreamField{m_link}, "The mirror's stream");
    QCheckBox* m_normalize = new QCheckBox{"Divide by the flux"};
    QLabel* m_taken = new QLabel;
    QLineEdit* m_amplitude =
        named("amplitude", new QLineEdit, "How far each actuator is pushed and pulled, in the mirror's units");
    QDoubleSpinBox* m_cut =
        named("cut", new QDoubleSpinBox, "Modes under this share of the largest singular value are left out");
    QLabel* m_kept = new QLabel;
    QLineEdit* m_stroke = named("stroke", new QLineEdit, "The most that the mirror may move, in its units");
    QPushButton* m_load = nullptr;
    Plot* m_plot = new Plot{"mode", "singular value"};
    QString m_suggested;
    int m_round = 0;
    LoopSettings m_images;
    std::shared_ptr<const Image> m_response;
    std::shared_ptr<const Inversion> m_inversion;
    std::unique_ptr<JobBar> m_job = std::make_unique<JobBar>();
};

} // namespace

QWidget* makeCalibrationPanel(EngineLink& link) {
    return new CalibrationPanel{link};
}

} // namespace kiloloop::ui
