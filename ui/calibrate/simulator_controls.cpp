#include "ui/calibrate/simulator_controls.h"

#include "ui/widgets/helpers.h"

#include <thread>

namespace kiloloop::ui {
namespace {

Json weatherRequest(const Json& values) {
    return {{"command", "set"}, {"loop", "simulator"}, {"values", values}};
}

} // namespace

SimulatorControls::SimulatorControls(EngineLink& link, AnswerLine& answers)
    : m_link(link), m_answers(answers),
      m_switches{{{"light", new QCheckBox{"Light"}, 1}, {"turbulence", new QCheckBox{"Turbulence"}, 0.7}}} {
    setLayout(rowOf({m_switches[0].box, m_switches[1].box}));
    for (const Switch& each : m_switches) {
        named(each.key, each.box, "The simulator's. The steps set it as they need, and put it back");
        connect(each.box, &QCheckBox::clicked, this,
                [this, &each](bool on) { m_answers.send("set", weatherRequest({{each.key, on ? each.on : 0}})); });
    }
    connect(&link, &EngineLink::statusChanged, this, &SimulatorControls::follow);
}

void SimulatorControls::follow() {
    const std::optional<SimulatorStatus>& simulator = m_link.status().simulator;
    if (!simulator || m_answers.busy()) return;
    for (Switch& each : m_switches) {
        const double value = simulator->settings.value(each.key, 0.0);
        each.box->setChecked(value != 0);
        if (value != 0) each.on = value;
    }
}

SimulatorControls::Staging SimulatorControls::stage(Scene scene) const {
    return [scene, light = m_switches[0].on, &session = m_link.session()](const std::function<Json()>& work) {
        const std::optional<SimulatorStatus> simulator = statusFromJson(session.ask({{"command", "status"}})).simulator;
        if (!simulator) return work();
        const Json& now = simulator->settings;
        const bool dark = scene == Scene::Dark;
        session.ask(weatherRequest(dark ? Json{{"light", 0}}
                                        : Json{{"light", light}, {"turbulence", 0}, {"vibration", "none"}}));
        const Json restore =
            weatherRequest(dark ? Json{{"light", now["light"]}}
                                : Json{{"turbulence", now["turbulence"]}, {"vibration", now["vibration"]}});
        std::this_thread::sleep_for(
            50ms + fromSeconds(std::min(3 / now.value("rate_hz", 1e3), 1.0))); // For the frames on their way.
        try {
            Json answer = work();
            session.ask(restore);
            return answer;
        } catch (const Error&) {
            session.ask(restore);
            throw;
        }
    };
}

} // namespace kiloloop::ui
