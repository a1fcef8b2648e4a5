#include "ui/models/mode_history.h"

#include "calibration/spectrum.h"

#include <cmath>

namespace kiloloop::ui {
namespace {

constexpr std::size_t kKeptFrames = 12 * ModeHistory::kSegment;
/// The status is heard this many frames late, at most, so they may belong to either state.
constexpr std::size_t kUncertainFrames = 2 * ModeHistory::kSegment;

QList<double> spectrumOf(const std::deque<std::vector<float>>& frames, std::size_t mode) {
    std::vector<float> samples;
    for (const std::vector<float>& frame : frames) samples.push_back(mode < frame.size() ? frame[mode] : 0);
    const std::vector<double> power = powerSpectrum(samples, ModeHistory::kSegment);
    return {power.begin(), power.end()};
}

} // namespace

void ModeHistory::add(std::span<const double> residual) {
    m_frames.emplace_back(residual.begin(), residual.end());
    if (m_frames.size() > kKeptFrames) m_frames.pop_front();
}

void ModeHistory::setClosed(bool closed) {
    if (std::exchange(m_closed, closed) == closed) return;
    m_frames.resize(m_frames.size() - std::min(m_frames.size() / 2, kUncertainFrames));
    m_earlier = std::exchange(m_frames, {});
}

ModeHistory::View ModeHistory::view(std::size_t mode) {
    View view{{}, spectrumOf(m_closed ? m_earlier : m_frames, mode), spectrumOf(m_closed ? m_frames : m_earlier, mode)};
    const std::size_t recent = std::min(m_frames.size(), kSegment);
    if (recent != 0) view.rms.resize(std::ssize(m_frames.back()));
    for (std::size_t age = 1; age <= recent; ++age) {
        const std::vector<float>& frame = m_frames[m_frames.size() - age];
        for (int i = 0; i < view.rms.size(); ++i)
            view.rms[i] += double{frame[i]} * frame[i] / static_cast<double>(recent);
    }
    for (double& value : view.rms) value = std::sqrt(value);
    return view;
}

} // namespace kiloloop::ui
