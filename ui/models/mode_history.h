#pragma once

#include <QList>

#include <deque>
#include <span>

namespace kiloloop::ui {

/// What a control loop's residuals show: each mode's size, and one mode's spectrum with the loop open and closed.
class ModeHistory {
public:
    static constexpr std::size_t kSegment = 256;

    struct View {
        QList<double> rms;
        /// The last that was seen in each state; see `powerSpectrum`.
        QList<double> open;
        QList<double> closed;
    };

    void add(std::span<const double> residual);
    /// Frames from before a change of state are forgotten; the spectra they gave are kept.
    void setClosed(bool closed);
    View view(std::size_t mode);

private:
    std::deque<std::vector<float>> m_frames;
    /// Those of the other state, so that any mode can be compared later.
    std::deque<std::vector<float>> m_earlier;
    bool m_closed = false;
};

} // namespace kiloloop::ui
