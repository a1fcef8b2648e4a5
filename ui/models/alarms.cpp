#include "ui/models/alarms.h"

#include "ui/models/loop_facts.h"

namespace kiloloop::ui {

Alarms::Alarms(EngineLink& link) : m_link(link) {
    connect(&link, &EngineLink::eventHappened, this, [this](const Event& event) {
        if (event.severity == Severity::Fault) raise({qt(event.source + ": " + event.text), event.lastTime});
    });
    connect(&link, &EngineLink::statusChanged, this, &Alarms::watchCameras);
    for (const auto overtaking : {&EngineLink::openingEveryLoop, &EngineLink::engineChanged})
        connect(&link, overtaking, this, &Alarms::withdrawForce);
    m_forceLapses.setSingleShot(true);
    connect(&m_forceLapses, &QTimer::timeout, this, &Alarms::withdrawForce);
}

void Alarms::raise(Alarm alarm) {
    constexpr std::size_t kMaxAlarms = 200;
    if (const auto same = std::ranges::find(m_all, alarm.text, &Alarm::text); same != m_all.end()) {
        alarm.count += same->count;
        m_all.erase(same);
    }
    // The first of a flood is likely to be its cause, so it is those just before the newest that give way.
    if (m_all.size() == kMaxAlarms) m_all.erase(m_all.begin() + kMaxAlarms / 2);
    m_all.insert(m_all.begin(), std::move(alarm));
    emit changed();
}

void Alarms::hear(const EngineLink::Answer& answer) {
    if (answer.complaint().isEmpty()) return;
    withdrawForce();
    m_forceLapses.start(EngineLink::Answer::kForceLasts);
    raise({answer.complaint(), unixSeconds(), 1, false, answer.force});
}

void Alarms::withdrawForce() {
    for (Alarm& alarm : m_all) alarm.force = {};
    emit changed();
}

// An input that another loop writes falls silent when that loop is opened or stopped, which is no fault of a camera.
void Alarms::watchCameras() {
    QSet<QString> fed;
    for (const LoopSummary& loop : m_link.loops()) {
        const bool starved = loop.silentSeconds || loop.state == LoopState::Waiting;
        const std::string input = loop.silentInput.empty() && !loop.inputs.empty() ? loop.inputs[0] : loop.silentInput;
        const bool wasFed = m_fed.contains(qt(loop.name));
        if (loop.mirror || writerOf(m_link.status(), input) != nullptr) continue;
        if (loop.running() && !starved && loop.frames + loop.rejected > 0) fed << qt(loop.name);
        if (!starved || !wasFed) continue;
        raise(
            {qt(loop.name + ": " + (loop.silentSeconds ? "Stream \"" + input + "\" has fallen silent." : loop.detail)),
             unixSeconds()});
    }
    m_fed = fed;
}

void Alarms::acknowledge(const QString& text) {
    std::erase_if(m_all, [&](const Alarm& alarm) { return alarm.text == text; });
    emit changed();
}

void Alarms::acknowledgeAll() {
    m_all.clear();
    emit changed();
}

} // namespace kiloloop::ui
