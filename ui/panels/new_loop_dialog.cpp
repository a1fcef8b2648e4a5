#include "config/configuration.h"
#include "config/loop_keys.h"
#include "config/typed_value.h"
#include "device/inventory.h"
#include "loop/building/preview.h"
#include "ui/models/loop_facts.h"
#include "ui/panels/panels.h"
#include "ui/widgets/helpers.h"
#include "ui/widgets/image_field.h"
#include "ui/widgets/notice.h"

#include <QCheckBox>
#include <QDialog>
#include <QFormLayout>
#include <QTabWidget>

namespace kiloloop::ui {
namespace {

/// Fields for some of a loop's keys, of which it shows those that apply.
class KeyForm : public QWidget {
public:
    /// Each key comes with the text for its empty field.
    KeyForm(const EngineLink& link, std::initializer_list<std::pair<const char*, const char*>> keys) {
        m_form->setContentsMargins(2, 2, 2, 2);
        for (const auto& [key, hint] : keys) {
            const LoopKey& declared = loopKeyNamed(key);
            auto* picker = declared.name == "input" || declared.name == "output" ? new StreamField{link} : nullptr;
            QLineEdit* line = picker != nullptr           ? picker->lineEdit()
                              : declared.codec.takesImage ? new ImageField{link}
                                                          : new QLineEdit;
            named(key, line, qt(declared.help))->setPlaceholderText(hint);
            m_fields.push_back({declared, picker != nullptr ? static_cast<QWidget*>(picker) : line, line});
            m_form->addRow(key, m_fields.back().widget);
        }
    }

    Json keysFor(Stages stages) {
        Json keys = Json::object();
        for (const auto& [key, widget, line] : m_fields) {
            const bool isName = key.name == "name" || widget != line;
            const std::string text = line->text().trimmed().toStdString();
            m_form->setRowVisible(widget, key.appliesTo(stages));
            if (key.appliesTo(stages) && !text.empty())
                keys[std::string{key.name}] = isName ? Json(text) : parseTypedValue(text);
        }
        return keys;
    }

private:
    struct Field {
        const LoopKey& key;
        QWidget* widget;
        QLineEdit* line;
    };

    QFormLayout* m_form = new QFormLayout{this};
    std::vector<Field> m_fields;
};

class NewLoopDialog : public QDialog {
public:
    NewLoopDialog(EngineLink& link, QWidget* parent)
        : QDialog(parent), m_link(link), m_feed(150ms, [this] { return planCheck(); }) {
        setWindowTitle("New loop");
        setObjectName("newLoop");
        setAttribute(Qt::WA_DeleteOnClose);
        setMinimumSize(720, 380); // A window that grows just as it appears is put in the corner of the screen.
        for (const std::string_view kind : kLoopKindNames) m_kind->addItem(qt(kind));
        named("kind", m_kind, qt(loopKeyNamed("kind").help).replace("; ", "\n"));
        m_sensors->setCornerWidget(m_addSensor);
        connect(m_sensors, &QTabWidget::tabCloseRequested, this, [this](int tab) { delete m_sensors->widget(tab); });
        addSensor();
        QBoxLayout* header = rowOf({new QLabel{"kind"}, m_kind, nullptr, m_devicesLabel});
        for (int gpu = -1; gpu < std::ssize(gpuInventory().gpus); ++gpu) {
            const QString name = qt((gpu < 0 ? DeviceId{} : DeviceId{gpu}).name());
            header->addWidget(m_devices.emplace_back(named(name, new QCheckBox{name})));
        }
        connect(m_own->findChild<QLineEdit*>("output"), &QLineEdit::textChanged, this,
                &NewLoopDialog::takeStrokeOfMirror);

        m_create = makeButton("Create", "Add the loop and start it; a control loop starts open", [this] { create(); });
        m_create->setDefault(true);
        m_create->setEnabled(false);
        m_notice->setMinimumHeight(3 * fontMetrics().height());
        QBoxLayout* body = rowOf({m_sensors, m_own});
        body->setStretch(0, 1);
        body->setStretch(1, 1);
        auto* column = new QVBoxLayout{this};
        column->addLayout(header);
        column->addLayout(body);
        column->addWidget(m_notice, 1);
        column->addLayout(rowOf({nullptr, makeButton("Cancel", {}, [this] { reject(); }), m_create}));
        keys();
    }

private:
    void addSensor() {
        auto* form = new KeyForm{m_link,
                                 {{"input", "the camera's stream"},
                                  {"grid", "for a Shack-Hartmann, as [10, 10]"},
                                  {"pitch", "pixels across each subaperture"},
                                  {"threshold", "0 counts"},
                                  {"dark", "none"},
                                  {"reference", "none"},
                                  {"normalize", "true for a pyramid"}}};
        const QString name = QString{"Sensor %1"}.arg(++m_sensorsMade);
        m_sensors->setCurrentIndex(m_sensors->addTab(named(name, form), name));
    }

    /// A channel begins with its mirror's stroke, which does not outlast the choice of another output.
    void takeStrokeOfMirror(const QString& output) {
        auto* stroke = m_own->findChild<QLineEdit*>("stroke");
        const LoopSummary* mirror = mirrorWithChannel(m_link.status(), output.trimmed().toStdString());
        if (!stroke->isModified()) stroke->setText(mirror != nullptr ? textOfSetting(mirror->setting("stroke")) : "");
    }

    Json keys() {
        const Stages stages = stagesOf(static_cast<LoopKind>(m_kind->currentIndex()));
        Json keys = m_own->keysFor(stages);
        keys["kind"] = m_kind->currentText().toStdString();
        const bool senses = !stages.sumsChannels();
        m_sensors->setVisible(senses);
        m_sensors->setTabsClosable(m_sensors->count() > 1);
        m_addSensor->setEnabled(stages.multiplies() && !stages.expands() &&
                                std::cmp_less(m_sensors->count(), kMaxSensors));
        for (int tab = 0; senses && tab < m_sensors->count(); ++tab) {
            const Json ofSensor = static_cast<KeyForm*>(m_sensors->widget(tab))->keysFor(stages);
            m_sensors->count() == 1 ? keys.update(ofSensor) : keys["sensor"].push_back(ofSensor);
        }
        m_devicesLabel->setVisible(senses);
        for (QCheckBox* device : m_devices) {
            device->setVisible(senses);
            if (device->isChecked() && senses) keys["devices"].push_back(device->objectName().toStdString());
        }
        return keys;
    }

    Task planCheck() {
        if (std::exchange(m_checked, keys()) == keys()) return {};
        return [this, chosen = m_checked, folder = m_link.folder()]() -> Delivery {
            QString summary;
            QString problem;
            bool mistaken = false;
            try {
                summary = qt(previewLoop(
                    folder, Configuration::ofLoop(chosen, std::filesystem::current_path()).loops[0].settings));
            } catch (const MissingKey& missing) {
                problem = missing.what();
            } catch (const std::exception& mistake) {
                problem = qt(describe(mistake));
                mistaken = true;
            }
            return [=, this] {
                m_create->setEnabled(problem.isEmpty());
                mistaken ? m_notice->complain(problem) : m_notice->tell(summary + problem);
            };
        };
    }

    void create() {
        const Json values = keys();
        m_create->setEnabled(false);
        m_notice->tell("Loading…");
        m_link.send("add", {{"values", values}}, this, [this, values](const EngineLink::Answer& answer) {
            m_create->setEnabled(true);
            m_notice->complain(answer.refusal);
            if (!answer.refusal.isEmpty()) return;
            m_link.select(qt(textOf(fieldOf(values, values.contains("name") ? "name" : "output"))));
            accept();
        });
    }

    EngineLink& m_link;
    QComboBox* m_kind = new QComboBox;
    QTabWidget* m_sensors = new QTabWidget;
    QPushButton* m_addSensor =
        makeButton("Add a sensor", "The matrix then takes their values one after another", [this] { addSensor(); });
    int m_sensorsMade = 0;
    KeyForm* m_own = new KeyForm{m_link,
                                 {{"name", "the output's"},
                                  {"channels", "streams to add up, as [flat, loop]"},
                                  {"output", "a stream, or a mirror's channel"},
                                  {"shape", "as [50, 50], if none of its streams exists yet"},
                                  {"actuators", "every cell"},
                                  {"matrix", "a FITS or .npy file, or stream:NAME"},
                                  {"modes", "none"},
                                  {"stroke", "± this; needed for a mirror"}}};
    QLabel* m_devicesLabel = new QLabel{"devices (with none, the fastest):"};
    std::vector<QCheckBox*> m_devices;
    Notice* m_notice = new Notice;
    QPushButton* m_create = nullptr;
    Json m_checked;
    Feed m_feed;
};

} // namespace

void showNewLoopDialog(EngineLink& link, QWidget* parent) {
    (new NewLoopDialog{link, parent})->show();
}

} // namespace kiloloop::ui
