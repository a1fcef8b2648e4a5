#include "ui/modes/mode_history.h"

#include "calibration/spectrum.h"
#include "controller/filter.h"

#include <cmath>
#include <ranges>

namespace kiloloop::ui {
namespace {

constexpr std::size_t kKeptFrames = 12 * ModeHistory::kSegment;

QList<double> spectrumOf(std::span<const float> samples) {
    const std::vector<double> power = powerSpectrum(samples, ModeHistory::kSegment);
    return {power.begin(), power.end()};
}

} // namespace

void ModeHistory::addResidual(std::span<const double> values, double acquired) {
    m_frames[acquired].residual.assign(values.begin(), values.end());
}

void ModeHistory::addApplied(std::span<const double> values, double acquired) {
    m_frames[acquired].applied.assign(values.begin(), values.end());
}

void ModeHistory::addClosed(bool closed, double acquired) {
    m_frames[acquired].closed = closed;
    m_flagged = true;
}

void ModeHistory::settle(bool closed) {
    for (auto each = m_frames.upper_bound(m_settledUpTo); each != m_frames.end(); ++each) {
        Frame& frame = each->second;
        if (!m_flagged) frame.closed = closed;
        if (frame.residual.empty() || !frame.closed) continue;
        m_settledUpTo = each->first;
        if (std::exchange(m_wasClosed, *frame.closed) && !m_wasClosed) m_open.clear();
        if (!m_wasClosed) m_open.push_back(frame.residual);
        if (m_open.size() > kKeptFrames) m_open.pop_front();
    }
    while (m_frames.size() > kKeptFrames) m_frames.erase(m_frames.begin());
}

std::vector<const ModeHistory::Frame*> ModeHistory::lastStretch() const {
    std::vector<const Frame*> frames;
    for (const auto& [time, frame] : m_frames | std::views::reverse) {
        if (frame.residual.empty() || frame.applied.size() != frame.residual.size() || !frame.closed) continue;
        if (!frames.empty() &&
            (frame.closed != frames[0]->closed || frame.residual.size() != frames[0]->residual.size()))
            break;
        frames.push_back(&frame);
    }
    std::ranges::reverse(frames);
    return frames;
}

ModeHistory::View ModeHistory::view(std::size_t mode, double delay) const {
    View view;
    std::vector<float> open;
    for (const std::vector<float>& frame : m_open) open.push_back(mode < frame.size() ? frame[mode] : 0);
    view.open = spectrumOf(open);

    const std::vector<const Frame*> frames = lastStretch();
    const FractionalDelay late{delay};
    if (frames.size() <= late.whole + 1) return view;
    const auto estimate = [&](std::size_t frame, std::size_t of) {
        return frames[frame]->residual[of] -
               late.mix(frames[frame - late.whole]->applied[of], frames[frame - late.whole - 1]->applied[of]);
    };
    const std::size_t modes = frames[0]->residual.size();
    const std::size_t recent = std::min(frames.size() - late.whole - 1, 2 * kSegment);
    std::vector<double> squares(modes);
    std::vector<double> openSquares(modes);
    for (std::size_t frame = frames.size() - recent; frame < frames.size(); ++frame) {
        for (std::size_t i = 0; i < modes; ++i) {
            squares[i] += std::pow(frames[frame]->residual[i], 2);
            openSquares[i] += std::pow(estimate(frame, i), 2);
        }
    }
    for (std::size_t i = 0; i < modes; ++i) {
        view.rms << std::sqrt(squares[i] / static_cast<double>(recent));
        view.openRms << std::sqrt(openSquares[i] / static_cast<double>(recent));
    }
    if (frames[0]->closed != true || mode >= modes) return view;
    std::vector<float> closed;
    std::vector<float> estimated;
    for (std::size_t frame = late.whole + 1; frame < frames.size(); ++frame) {
        closed.push_back(frames[frame]->residual[mode]);
        estimated.push_back(estimate(frame, mode));
    }
    view.closed = spectrumOf(closed);
    view.estimated = spectrumOf(estimated);
    return view;
}

} // namespace kiloloop::ui
