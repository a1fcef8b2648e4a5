#include "ui/calibrate/loop_maker.h"

#include "config/typed_value.h"
#include "simulator/plant.h"
#include "ui/models/loop_facts.h"
#include "ui/widgets/helpers.h"

namespace kiloloop::ui {

LoopMaker::LoopMaker(EngineLink& link, AnswerLine& answers)
    : m_link(link), m_answers(answers), m_sensor(named("sensor", new StreamField{link}, "The sensor's stream")),
      m_mirror(named("mirror", new StreamField{link}, "The mirror's stream, or one of its channels")),
      m_stroke(named("stroke", new QLineEdit, "The most that the mirror may move, in its units")),
      m_normalize(named("normalize", new QCheckBox{"Divide by the flux"}, "For a pyramid")) {
    m_sensor->lineEdit()->setPlaceholderText("sensor");
    m_mirror->lineEdit()->setPlaceholderText("mirror");

    m_stroke->setFixedWidth(40);
    QBoxLayout* column = columnIn(this);
    column->setContentsMargins({});
    column->setSpacing(2);
    column->addLayout(rowOf({m_sensor, m_mirror, new QLabel{"stroke"}, m_stroke}));
    column->addLayout(rowOf({makeButton("Create the loop", "It starts open", [this] { create(); }), m_normalize}));
    connect(m_mirror, &QComboBox::currentTextChanged, this, &LoopMaker::suggestStroke);
}

void LoopMaker::suggest(const std::string& sensor) {
    const SimulatorStatus simulator = m_link.status().simulator.value_or(SimulatorStatus{});
    const std::string mirror = textOf(fieldOf(simulator.settings, "mirror"));
    m_sensor->setCurrentText(qt(sensor.empty() ? textOf(fieldOf(simulator.settings, "sensor")) : sensor));
    m_mirror->setCurrentText(writerOf(m_link.status(), mirror) == nullptr ? qt(mirror) : "");
    m_normalize->setChecked(false);
    suggestStroke();
}

// A stroke belongs to one mirror, so it never outlasts the choice of another.
void LoopMaker::suggestStroke() {
    const std::string mirror = m_mirror->currentText().toStdString();
    const std::optional<SimulatorStatus>& simulator = m_link.status().simulator;
    const LoopSummary* owner = mirrorWithChannel(m_link.status(), mirror);
    const bool simulated = simulator && simulator->strehl && fieldOf(simulator->settings, "mirror") == mirror;
    m_stroke->setText(owner != nullptr ? textOfSetting(owner->setting("stroke"))
                      : simulated      ? QString::number(telescope::kStrokeMicrons)
                                       : "");
}

void LoopMaker::create() {
    if (m_stroke->text().isEmpty())
        return m_answers.notice().complain("Give the stroke: the most that the mirror may move.");
    const QString mirror = m_mirror->currentText().trimmed();
    const Json values{{"kind", "control"},
                      {"input", m_sensor->currentText().trimmed().toStdString()},
                      {"output", mirror.toStdString()},
                      {"stroke", parseTypedValue(m_stroke->text().toStdString())},
                      {"normalize", m_normalize->isChecked()}};
    m_answers.send("add", {{"values", values}},
                   [this, mirror](const EngineLink::Answer& /*answer*/) { m_link.select(mirror); });
}

} // namespace kiloloop::ui
