#include "config/loop_keys.h"
#include "config/typed_value.h"
#include "ui/models/loop_facts.h"
#include "ui/panels/panels.h"
#include "ui/widgets/answer_line.h"
#include "ui/widgets/helpers.h"
#include "ui/widgets/image_field.h"
#include "ui/widgets/slider.h"
#include "ui/widgets/theme.h"

#include <QFormLayout>
#include <QScrollArea>
#include <QStyle>

namespace kiloloop::ui {
namespace {

constexpr int kGainSteps = 100;

QString helpFor(const LoopKey& key) {
    return qt(key.help) + (key.needsRestart() ? ". Stop the loop to change it." : ".");
}

class SettingsPanel : public QWidget {
public:
    explicit SettingsPanel(EngineLink& link) : m_link(link) {
        m_apply = makeButton("Apply", "Every pending edit together, between two frames (Enter)", [this] { apply(); });
        m_revert = makeButton("Revert", "Drop every pending edit (Escape)", [this] { revert(); });
        m_undo =
            makeButton("Undo", "Back to the settings before the last change", [this] { m_answer->send("undo", {}); });
        m_scroll->setWidgetResizable(true);
        m_scroll->setFrameShape(QFrame::NoFrame);
        m_scroll->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
        m_pending->setObjectName("pending");
        m_help->setObjectName("help");
        QBoxLayout* column = columnIn(this);
        column->addWidget(m_title);
        column->addWidget(m_scroll, 1);
        for (QWidget* widget : std::array<QWidget*, 3>{m_help, m_pending, m_answer}) column->addWidget(widget);
        column->addLayout(rowOf({m_undo, m_revert, m_apply}));
        for (QPushButton* button : {m_undo, m_revert, m_apply}) button->setMinimumWidth(50);
        connect(&link, &EngineLink::statusChanged, this, &SettingsPanel::follow);
        connect(&link, &EngineLink::engineChanged, this, [this] { m_shown.clear(); });
    }

protected:
    void keyPressEvent(QKeyEvent* event) override {
        event->key() == Qt::Key_Escape ? revert() : QWidget::keyPressEvent(event);
    }

    bool eventFilter(QObject* field, QEvent* event) override {
        if (event->type() == QEvent::FocusIn)
            m_help->tell(field->objectName() + ": " + static_cast<QWidget*>(field)->toolTip());
        return false;
    }

private:
    void follow() {
        const LoopSummary& loop = m_link.selected();
        if (const QString identity = qt(loop.name + '/' + loop.kind) + qtList(loop.inputs).join('/');
            std::exchange(m_shown, identity) != identity)
            build(loop);

        m_title->setText(loop.name.empty() ? "Settings"
                                           : "Settings of " + qt(loop.name) + (loop.unsaved ? " (unsaved)" : ""));
        m_scroll->setEnabled(m_link.live());
        QStringList pending;
        for (const auto& [key, field] : m_fields) {
            field->setEnabled(!loopKeyNamed(key.toStdString()).needsRestart() || !loop.active());
            if (!field->isEnabled()) setEdited(field, false);
            const QString inForce = textOfSetting(loop.setting(key.toStdString()));
            const auto shown = [&unset = std::as_const(*field)](const QString& text) {
                return text.isEmpty() ? unset.placeholderText() : text;
            };
            if (edited(field)) pending << QString{"%1 %2 → %3"}.arg(key, shown(inForce), shown(field->text()));
            if (!edited(field) && field->text() != inForce) field->setText(inForce);
        }
        m_pending->say(pending.isEmpty() ? "" : "Pending: " + pending.join("; "), colour::kWarning);
        for (QPushButton* button : {m_apply, m_revert}) button->setEnabled(!pending.isEmpty());
        m_undo->setEnabled(loop.canUndo);
        if (m_gain == nullptr || m_answer->busy()) return;
        const double gain = loop.settings.value("gain", 0.0);
        m_gain->setEnabled(gain >= 0 && gain <= 1); // Otherwise its smallest step would be a jump.
        m_gain->present(qRound(kGainSteps * std::clamp(gain, 0.0, 1.0)));
    }

    void build(const LoopSummary& loop) {
        m_fields.clear();
        m_gain = nullptr;
        m_answer->clear();
        m_help->tell({});
        auto* page = new QWidget;
        auto* form = new QFormLayout{page};
        form->setContentsMargins(2, 0, 4, 0);
        form->setVerticalSpacing(2);
        for (std::size_t index = 0; index < LoopKey::kGroupNames.size(); ++index) {
            const auto group = static_cast<LoopKey::Group>(index);
            const auto inGroup = [=](const LoopKey& key) { return key.group == group; };
            addGroup(*form, loop, qt(LoopKey::kGroupNames[index]), {}, inGroup);
            for (const std::string& input : group == LoopKey::Group::Sensor ? loop.inputs : std::vector<std::string>{})
                addGroup(*form, loop, "Sensor " + qt(input), input + '.', std::mem_fn(&LoopKey::ofSensor));
        }
        m_scroll->setWidget(page);
    }

    void addGroup(QFormLayout& form, const LoopSummary& loop, QString heading, const std::string& prefix,
                  const std::function<bool(const LoopKey&)>& wanted) {
        for (const LoopKey& key : allLoopKeys()) {
            const std::string name = prefix + std::string{key.name};
            if (!wanted(key) || key.when == LoopKey::When::Never || !loop.settings.contains(name)) continue;
            if (!heading.isEmpty()) form.addRow(makeHeading(std::exchange(heading, {})));
            addField(form, key, qt(name));
        }
    }

    void addField(QFormLayout& form, const LoopKey& declared, const QString& key) {
        QLineEdit* field =
            named(key, declared.codec.takesImage ? new ImageField{m_link} : new QLineEdit, helpFor(declared));
        field->setPlaceholderText(qt(declared.codec.unset));
        field->installEventFilter(this);
        connect(field, &QLineEdit::returnPressed, this, [this, field] {
            if (field->text().startsWith('/')) setEdited(field, true); // So that Enter reads a file again.
            apply();
        });
        connect(field, &QLineEdit::textEdited, this, [this, field] {
            setEdited(field, true);
            follow();
        });
        m_fields.emplace_back(key, field);
        QLabel* label = named(QString{}, new QLabel{qt(declared.name)}, field->toolTip());
        if (key != "gain") return form.addRow(label, field);
        m_gain = named("gainSlider", new Slider{kGainSteps}, field->toolTip());
        m_gain->setPageStep(5);
        connect(m_gain, &Slider::valueChanged, this,
                [this](int steps) { m_answer->send("set", {{"values", Json{{"gain", steps / double{kGainSteps}}}}}); });
        field->setMaximumWidth(56);
        form.addRow(label, rowOf({m_gain, field}));
    }

    static bool edited(const QLineEdit* field) { return field->property("edited").toBool(); }

    static void setEdited(QLineEdit* field, bool isEdited) {
        if (edited(field) == isEdited) return;
        field->setProperty("edited", isEdited);
        field->style()->polish(field);
    }

    void revert() {
        for (const auto& [key, field] : m_fields) setEdited(field, false);
        m_answer->clear();
        follow();
    }

    void apply() {
        Json values = Json::object();
        QMap<QString, QString> sent;
        for (const auto& [key, field] : m_fields) {
            if (!edited(field)) continue;
            sent[key] = field->text();
            values[key.toStdString()] = field->text().isEmpty() ? Json() : parseTypedValue(field->text().toStdString());
        }
        if (values.empty()) return;
        // After a refusal they stay pending, so that one slip does not lose the others.
        m_answer->send("set", {{"values", values}}, [this, sent](const EngineLink::Answer& /*answer*/) {
            for (const auto& [key, field] : m_fields)
                setEdited(field, edited(field) && (!sent.contains(key) || sent[key] != field->text()));
        });
    }

    EngineLink& m_link;
    QLabel* m_title = makeHeading("Settings");
    QScrollArea* m_scroll = new QScrollArea;
    Notice* m_help = new Notice;
    Notice* m_pending = new Notice;
    AnswerLine* m_answer = new AnswerLine{m_link};
    QPushButton* m_apply;
    QPushButton* m_revert;
    QPushButton* m_undo;
    Slider* m_gain = nullptr;
    std::vector<std::pair<QString, QLineEdit*>> m_fields;
    QString m_shown;
};

} // namespace

QWidget* makeSettingsPanel(EngineLink& link) {
    return new SettingsPanel{link};
}

} // namespace kiloloop::ui
