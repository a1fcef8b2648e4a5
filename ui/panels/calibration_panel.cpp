#include "calibration/measuring/response.h"
#include "config/key_value.h"
#include "core/text.h"
#include "service/calibrating/calibration_folder.h"
#include "service/calibrating/measuring_fields.h"
#include "service/commands.h"
#include "ui/panels/panels.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/image_field.h"
#include "ui/widgets/job_bar.h"
#include "ui/widgets/plot.h"
#include "ui/widgets/theme.h"

namespace kiloloop::ui {
namespace {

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
        m_calibrate = makeButton("Calibrate loop",
                                 "Does steps 3 to 5 through the selected loop's own sensors and mirror, with that "
                                 "amplitude, and checks the result",
                                 [this] { calibrateLoop(); });
        form->addRow("Sensor, mirror", rowOf({m_sensor, m_mirror}));
        form->addRow("1  Light off",
                     rowOf({makeButton("Take dark", "For a camera; slopes need none", [this] { average(Role::Dark); }),
                            m_normalize}));
        form->addRow("2  Light on", rowOf({makeButton("Take reference", "The frame that the loop will drive towards",
                                                      [this] { average(Role::Reference); }),
                                           m_taken}));
        form->addRow("3  Poke", rowOf({m_amplitude, new QLabel{"stroke"}, m_stroke,
                                       makeButton("Measure", "Pokes the mirror, which must be open, and puts it back",
                                                  [this] { measure(); })}));
        form->addRow("4  Cut", rowOf({m_cut, m_kept}));
        form->addRow("5  Use", rowOf({m_load, new QLabel{"or"}, m_calibrate}));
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
        connect(&link, &EngineLink::openingEveryLoop, this, [this] { m_job->cancel(); });
        startOver({});
    }

private:
    void suggest() {
        const LoopSummary& loop = m_link.selected();
        m_calibrate->setEnabled(loop.control && loop.running() && !loop.closed());
        if (!loop.control || std::exchange(m_suggested, m_link.selectedName()) == m_link.selectedName() || m_inversion)
            return;
        m_sensor->setCurrentText(qt(textOf(loop.setting("input"))));
        m_mirror->setCurrentText(qt(textOf(loop.setting("output"))));
        m_stroke->setText(qt(compactJson(loop.setting("stroke"))));
    }

    /// A step makes those after it void, and a job that is under way.
    void startOver(LoopSettings images) {
        ++m_round;
        m_job->cancel();
        m_images = std::move(images);
        m_images.sensor().flux = m_normalize->isChecked() ? Flux::Summed : Flux::None;
        m_inversion.reset();
        present();
    }

    LoopSettings withOnlyDark() const {
        LoopSettings images;
        images.sensor().flux = m_images.sensor().flux;
        images[Role::Dark] = m_images[Role::Dark];
        return images;
    }

    void average(Role role) {
        const LoopSettings before = role == Role::Dark ? LoopSettings{} : withOnlyDark();
        m_job->run([=, this, round = m_round, folder = m_link.folder(),
                    sensor = m_sensor->currentText().toStdString()](const Progress& progress) -> Delivery {
            LoopSettings after = before;
            const CameraSpec camera = CameraSpec::ofStream(folder, sensor, Slicing::AsFlagged, before);
            after[role] = ImageSource::taken(SensorReader{folder, {&camera, 1}, progress}.average(kDefaultTakeFrames));
            return [=, this] {
                if (round == m_round) startOver(after);
            };
        });
    }

    /// Nothing, after saying so, if none has been given.
    std::optional<double> amplitude() const {
        const std::optional<double> typed = parseNumber(m_amplitude->text().toStdString());
        if (typed > 0) return typed;
        m_job->notice().complain("Give the amplitude of the pokes, in the mirror's units.");
        return {};
    }

    void calibrateLoop() {
        const std::optional<double> size = amplitude();
        if (!size) return;
        pickPath(this, Pick::Folder, "Where to keep the calibration", {},
                 [=, this, loop = m_link.selected().name](const Path& parent) {
                     const Json request{{"command", "calibrate"},
                                        {"loop", loop},
                                        {"amplitude", *size},
                                        {"out", newFolderIn(parent).string()}};
                     m_job->run([this, request, &session = m_link.session()](const Progress& progress) -> Delivery {
                         const Json answer = askWithProgress(session, request, progress);
                         QString text = QString{"Loaded %1 modes, with a report in %2. %3 Now close the loop."}
                                            .arg(answer["modes"].get<int>())
                                            .arg(qt(textOf(answer["folder"])), qt(describeResponse(answer)));
                         for (const Json& warning : fieldOf(answer, "warnings")) text += ' ' + qt(textOf(warning));
                         return [=, this] {
                             answer.contains("warnings") ? m_job->notice().complain(text) : m_job->notice().tell(text);
                         };
                     });
                 });
    }

    static Path newFolderIn(const Path& parent) {
        return parent / QDateTime::currentDateTime().toString("'calibration-'yyyyMMdd-HHmmss").toStdString();
    }

    void measure() {
        const std::optional<double> size = amplitude();
        if (!size) return;
        PokeLimits limits{m_mirror->currentText().toStdString(), *size};
        if (const LoopSummary loop = mirrorsLoop();
            !loop.setting("grid").is_null() || (loop.control && loop.inputs.size() > 1))
            return m_job->notice().complain(
                "That mirror's loop finds centroids, or has several sensors. Use Calibrate loop.");
        if (m_stroke->text().isEmpty())
            return m_job->notice().complain("Give the stroke: the most that the mirror may move.");
        m_job->run([this, limits, sensor = m_sensor->currentText().toStdString(), images = withOnlyDark(),
                    strokeTyped = stroke(), round = m_round,
                    folder = m_link.folder()](const Progress& progress) mutable -> Delivery {
            limits.stroke = KeyValue{"stroke", strokeTyped, {}}.bounds();
            PokingBench bench{folder, std::array{CameraSpec::ofStream(folder, sensor, Slicing::AsFlagged, images)},
                              limits, progress};
            Response response = measureResponse(bench, {}, progress);
            const QString quality = qt(describeResponse(toJson(response)));
            const ImageSource stack = ImageSource::taken(std::move(response.stack));

            const auto inversion =
                std::make_shared<const Inversion>(folder, InversionInputs{stack}, Inversion::Options{}, progress);
            return [=, this] {
                if (round != m_round) return;
                m_response = stack.image;
                m_inversion = inversion;
                m_job->notice().tell(quality + " Now choose the cut.");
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

    Json stroke() const { return parseTypedValue(m_stroke->text().toStdString()); }

    /// It has no name where the mirror has none.
    LoopSummary mirrorsLoop() const {
        for (const LoopSummary& loop : m_link.loops()) {
            if (loop.setting("output") == m_mirror->currentText().toStdString()) return loop;
        }
        return {};
    }

    void save() {
        pickPath(this, Pick::Folder, "Where to keep the calibration", {}, [this](const Path& parent) {
            const Path folder = newFolderIn(parent);
            if (!m_inversion) return;
            m_job->run([=, this, inversion = m_inversion, response = m_response, images = m_images,
                        cut = m_cut->value(), round = m_round](const Progress&) -> Delivery {
                return [=, this, keys = saveCalibrationFolder(folder, *response, *inversion, cut, images)] {
                    if (round == m_round) offer(keys, qt(folder.string()));
                };
            });
        });
    }

    void offer(Json values, const QString& folder) {
        values["stroke"] = stroke();
        values["kind"] = "control";
        values["input"] = m_sensor->currentText().toStdString();
        values["output"] = m_mirror->currentText().toStdString();
        const LoopSummary loop = mirrorsLoop();
        if (loop.setting("limit").is_string()) values["limit"] = nullptr; // An image, for the old modes.
        QStringList dropped;
        for (const auto& [key, value] : values.items()) {
            if (value.is_null() && !loop.setting(key).is_null()) dropped << qt(key);
        }
        if (dropped.isEmpty()) return load(values, folder);
        m_job->notice().tell(QString{"Saved in %1."}.arg(folder));
        confirm(
            this,
            QString{"The new calibration was made without these settings of loop \"%1\", which loses them: %2."}.arg(
                qt(loop.name), dropped.join(", ")),
            "Load", [=, this, round = m_round] {
                if (round == m_round) load(values, folder);
            });
    }

    void load(const Json& values, const QString& folder) {
        const auto refuse = [=, this](const QString& why) {
            m_job->notice().complain(QString{"Saved in %1, but not loaded. %2"}.arg(folder, why));
        };
        const LoopSummary loop = mirrorsLoop();
        if (loop.closed()) return refuse("Open the loop first.");
        const QString name = loop.name.empty() ? m_mirror->currentText() : qt(loop.name);
        m_link.send(loop.name.empty() ? "add" : "set", {{"loop", name.toStdString()}, {"values", values}}, this,
                    [=, this](const EngineLink::Answer& answer) {
                        if (!answer.refusal.isEmpty()) return refuse(answer.refusal);
                        m_link.select(name);
                        if (!answer.complaint().isEmpty())
                            return m_job->notice().complain(
                                QString{"Saved in %1 and loaded. %2"}.arg(folder, answer.complaint()));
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
    QPushButton* m_calibrate = nullptr;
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
