#pragma once

#include "ui/widgets/answer_line.h"

#include <QCheckBox>

namespace kiloloop::ui {

/// Switches for the simulator's light and turbulence, in place of a bench's shutter and phase screen. Hidden where
/// there is no simulator.
class SimulatorControls : public QWidget {
public:
    enum class Scene : std::uint8_t { Dark, Calm };
    /// Runs work on the caller's thread, with the simulator set to a scene meanwhile.
    using Staging = std::function<Json(const std::function<Json()>& work)>;

    SimulatorControls(EngineLink& link, AnswerLine& answers);

    /// For a job. Without a simulator it only runs the work. A calm scene leaves the light on.
    Staging stage(Scene scene) const;

private:
    struct Switch {
        const char* key;
        QCheckBox* box;
        /// The last value that was not 0.
        double on;
    };

    void follow();

    EngineLink& m_link;
    AnswerLine& m_answers;
    std::array<Switch, 2> m_switches;
};

} // namespace kiloloop::ui
