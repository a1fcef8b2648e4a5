#pragma once

#include "mvm/reconstructor.h"
#include "mvm/resident/protocol.h"
#include "mvm/spot_layout.h"

#include <memory>

/// How the host takes what the kernel writes to its memory. All but the constructor is for the frame path.
namespace kiloloop::resident {

void markAbsent(std::span<float> results) noexcept;
/// Copies what the GPU has written so far, and says how many values from the start are there.
std::size_t takeArrived(const float* from, std::span<float> to) noexcept;

/// Puts together a frame's totals and slopes from what the blocks say of each band.
class SpotResults {
public:
    /// `reports` and `slopes` are the lengths of the launch's array of reports, and of the map of slopes.
    SpotResults(std::shared_ptr<const SpotLayout> layout, const Centroiding& centroiding, std::size_t reports,
                std::size_t slopes);

    /// Before a band is submitted. All of the last one must have been taken.
    void expect(unsigned band) noexcept;
    /// Each takes what has come of the band in hand, and says whether that is now all. Once the reports are there, the
    /// kernel has finished with the band's pixels.
    [[nodiscard]] bool takeReports(int producers) noexcept;
    [[nodiscard]] bool takeSlopes() noexcept;

    const SpotTotals& totals() const noexcept { return m_totals; }
    std::span<const float> slopes() const noexcept { return m_slopes; }

private:
    std::shared_ptr<const SpotLayout> m_layout;
    std::span<float> m_reportsThere;
    std::span<float> m_slopesThere;
    /// The band in hand: copies of its reports and slopes, how many of each have come, and its columns.
    std::vector<SpotReport> m_reports;
    std::vector<float> m_bandSlopes;
    std::size_t m_reportWords = 0;
    std::size_t m_slopesTaken = 0;
    bool m_reportsDue = false;
    std::span<const std::uint32_t> m_columnsDue;
    SpotTotals m_totals;
    std::vector<float> m_slopes;
};

} // namespace kiloloop::resident
