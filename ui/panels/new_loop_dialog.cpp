#include "config/configuration.h"
#include "config/loop_keys.h"
#include "core/text.h"
#include "device/inventory.h"
#include "loop/building/preview.h"
#include "ui/panels/panels.h"
#include "ui/widgets/helpers.h"
#include "ui/widgets/image_field.h"
#include "ui/widgets/notice.h"

#include <QCheckBox>
#include <QDialog>
#include <QFormLayout>

namespace kiloloop::ui {
namespace {

class NewLoopDialog : public QDialog {
public:
    NewLoopDialog(EngineLink& link, QWidget* parent)
        : QDialog(parent), m_link(link), m_feed(150ms, [this] { return planCheck(); }) {
        setWindowTitle("New loop");
        setObjectName("newLoop");
        setAttribute(Qt::WA_DeleteOnClose);
        setMinimumWidth(480);
        for (const std::string_view kind : kLoopKindNames) m_kind->addItem(qt(kind));
        m_form->addRow("Kind", named("kind", m_kind, qt(loopKeyNamed("kind").help).replace("; ", "\n")));
        addText("name", "Name", new QLineEdit, "the output's");
        addStream("input", "Input stream");
        addText("channels", "Channels", new QLineEdit, "streams to add up, as [flat, loop]");
        addStream("output", "Output stream");
        addText("shape", "Shape", new QLineEdit, "as [50, 50], if none of its streams exists yet");
        addText("matrix", "Matrix", new ImageField{link}, "a FITS or .npy file, or stream:NAME");
        addText("modes", "Modes", new ImageField{link}, "none");
        addText("grid", "Grid", new QLineEdit, "subapertures, as [10, 10]");
        addText("pitch", "Pitch", new QLineEdit, "pixels across each");
        addText("threshold", "Threshold", new QLineEdit, "0 counts");
        addText("dark", "Dark", new ImageField{link}, "none");
        addText("reference", "Reference", new ImageField{link}, "none");
        addText("stroke", "Stroke", new QLineEdit, "± this; a control loop and a mirror need it");
        m_form->addRow("", m_normalize);
        QBoxLayout* devices = rowOf({});
        for (int gpu = -1; gpu < std::ssize(gpuInventory().gpus); ++gpu) {
            const QString name = qt((gpu < 0 ? DeviceId{} : DeviceId{gpu}).name());
            devices->addWidget(m_devices.emplace_back(named(name, new QCheckBox{name})));
        }
        devices->addWidget(new QLabel{"(with none, the fastest is chosen)"}, 1);
        m_form->addRow("Devices", m_deviceRow = devices);

        m_create = makeButton("Create", "Add the loop and start it; a control loop starts open", [this] { create(); });
        m_create->setDefault(true);
        m_create->setEnabled(false);
        m_notice->setMinimumHeight(4 * fontMetrics().height());
        auto* column = new QVBoxLayout{this};
        column->addLayout(m_form);
        column->addWidget(m_notice, 1);
        column->addLayout(rowOf({nullptr, makeButton("Cancel", {}, [this] { reject(); }), m_create}));
    }

private:
    struct Field {
        QString key;
        QWidget* widget;
        QLineEdit* line;
    };

    void addText(const QString& key, const QString& label, QLineEdit* line, const QString& placeholder) {
        line->setPlaceholderText(placeholder);
        m_form->addRow(label, named(key, line, qt(loopKeyNamed(key.toStdString()).help)));
        m_fields.push_back({key, line, line});
    }

    void addStream(const QString& key, const QString& label) {
        auto* picker = new StreamField{m_link};
        m_form->addRow(label, picker);
        m_fields.push_back({key, picker, named(key, picker->lineEdit())});
    }

    bool applies(const QString& key) const {
        return loopKeyNamed(key.toStdString()).appliesTo(stagesOf(static_cast<LoopKind>(m_kind->currentIndex())));
    }

    Json keys() const {
        Json keys{{"kind", m_kind->currentText().toStdString()},
                  {"normalize", m_normalize->isChecked() && applies("normalize")}};
        for (const Field& field : m_fields) {

            const bool isName = field.key == "name" || field.key == "input" || field.key == "output";
            const std::string text = field.line->text().trimmed().toStdString();
            m_form->setRowVisible(field.widget, applies(field.key));
            if (applies(field.key) && !text.empty())
                keys[field.key.toStdString()] = isName ? Json(text) : parseTypedValue(text);
        }

        m_form->setRowVisible(m_normalize, applies("normalize"));
        m_form->setRowVisible(m_deviceRow, applies("devices"));
        for (const QCheckBox* device : m_devices) {
            if (device->isChecked() && applies("devices"))
                keys["devices"].push_back(device->objectName().toStdString());
        }
        return keys;
    }

    Task planCheck() {
        if (std::exchange(m_checked, keys()) == keys()) return {};
        return [this, chosen = m_checked, folder = m_link.folder()]() -> Delivery {
            QString summary;
            QString problem;
            try {
                summary = qt(previewLoop(
                    folder, Configuration::ofLoop(chosen, std::filesystem::current_path()).loops[0].settings));
            } catch (const std::exception& mistake) {
                problem = qt(describe(mistake));
            }
            return [=, this] {
                m_create->setEnabled(problem.isEmpty());
                problem.isEmpty() || problem.contains(" is missing") ? m_notice->tell(summary + problem)
                                                                     : m_notice->complain(problem);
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
    QFormLayout* m_form = new QFormLayout;
    QComboBox* m_kind = new QComboBox;
    QCheckBox* m_normalize = new QCheckBox{"Divide each frame by its flux"};
    std::vector<Field> m_fields;
    std::vector<QCheckBox*> m_devices;
    QBoxLayout* m_deviceRow = nullptr;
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
