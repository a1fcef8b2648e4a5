#pragma once

#include <QList>

#include <deque>
#include <map>
#include <optional>
#include <span>

namespace kiloloop::ui {

/// What a control loop's last frames show: each mode's size and one mode's spectrum, with the loop and without it.
class ModeHistory {
public:
    static constexpr std::size_t kSegment = 256;

    struct View {
        /// Of the residual, and of the open-loop estimate.
        QList<double> rms;
        QList<double> openRms;
        /// See `powerSpectrum`. These two are of the same frames, and empty while the loop is open.
        QList<double> closed;
        QList<double> estimated;
        /// From the last time that the loop was really open.
        QList<double> open;
    };

    /// The parts of one frame have the same time of acquisition, and may come in any order.
    void addResidual(std::span<const double> values, double acquired);
    void addApplied(std::span<const double> values, double acquired);
    void addClosed(bool closed, double acquired);
    /// After adding. `closed` is taken for frames of which that was not said.
    void settle(bool closed);

    View view(std::size_t mode, double delay) const;

private:
    struct Frame {
        std::vector<float> residual;
        std::vector<float> applied;
        std::optional<bool> closed;
    };

    /// The newest frames that are whole and have the loop in one state, oldest first.
    std::vector<const Frame*> lastStretch() const;

    std::map<double, Frame> m_frames;
    bool m_flagged = false;
    /// The residuals of the last stretch with the loop open, up to that time.
    std::deque<std::vector<float>> m_open;
    double m_settledUpTo = 0;
    bool m_wasClosed = false;
};

} // namespace kiloloop::ui
