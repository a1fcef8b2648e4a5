#pragma once

#include "controller/control_law.h"
#include "tuning/tuner.h"

namespace kiloloop {

/// A loop's own controller and tuner, closed on numbers instead of a mirror, with no thread and no limits.
class OfflineLoop {
public:
    explicit OfflineLoop(const LawCalibration& calibration);

    /// What the commands so far add to the next frame, with that delay.
    float shown(std::size_t mode, const FractionalDelay& delay) const {
        return delay.mix(m_commands[delay.whole - 1][mode], m_commands[delay.whole][mode]);
    }
    /// Makes the command for a frame with that error.
    void step(std::span<const float> error);

    /// Null without tuning.
    const Tuner* tuner() const { return m_tuner ? &*m_tuner : nullptr; }

private:
    ControlLaw m_law;
    std::optional<Tuner> m_tuner;
    std::vector<ModeTerms> m_terms;
    ModalHistory m_commands;
};

} // namespace kiloloop
