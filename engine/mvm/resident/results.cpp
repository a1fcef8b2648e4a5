#include "mvm/resident/results.h"

#include "core/prefetch.h"

#include <algorithm>
#include <atomic>

namespace kiloloop::resident {
namespace {

constexpr std::size_t kReportWords = sizeof(SpotReport) / sizeof(float);

} // namespace

void markAbsent(std::span<float> results) noexcept {
    std::ranges::fill(results, bitsAs<float>(kAbsent));
    demote(std::as_bytes(results));
}

std::size_t takeArrived(const float* from, std::span<float> to) noexcept {
    constexpr std::size_t kChunk = 256;
    const auto absent = [](const float& value) { return bitsAs<std::uint32_t>(value) == kAbsent; };
    std::size_t taken = 0;
    while (taken < to.size()) {
        std::atomic_signal_fence(std::memory_order_seq_cst); // The memory changes behind the compiler's back.
        // Reading lines that have yet to be written would make the GPU's writes wait for our cache.
        if (absent(from[taken])) break;
        const std::span<float> chunk = to.subspan(taken, std::min(kChunk, to.size() - taken));
        std::copy_n(from + taken, chunk.size(), chunk.begin());
        unsigned missing = 0;
#pragma omp simd reduction(| : missing)
        for (std::size_t i = 0; i < chunk.size(); ++i) missing |= absent(chunk[i]) ? 1 : 0;
        if (missing != 0) return taken + (std::ranges::find_if(chunk, absent) - chunk.begin());
        taken += chunk.size();
    }
    return taken;
}

SpotResults::SpotResults(std::shared_ptr<const SpotLayout> layout, const Centroiding& centroiding, std::size_t reports,
                         std::size_t slopes)
    : m_layout(std::move(layout)),
      m_reportsThere(reinterpret_cast<float*>(centroiding.reports), kReportWords * reports),
      m_slopesThere(centroiding.slopes, m_layout->widestBand), m_reports(reports), m_bandSlopes(m_slopesThere.size()),
      m_slopes(slopes) {
    markAbsent(m_reportsThere);
    markAbsent(m_slopesThere);
}

void SpotResults::expect(unsigned band) noexcept {
    const std::vector<int>& starts = m_layout->bandStarts;
    m_columnsDue = std::span{m_layout->columns}.subspan(starts[band], starts[band + 1] - starts[band]);
    m_reportsDue = true;
    m_reportWords = m_slopesTaken = 0;
    if (band == 0) m_totals = {};
}

bool SpotResults::takeReports(int producers) noexcept {
    if (!m_reportsDue) return true;
    if (producers == 0) return false; // No kernel has been launched yet.
    const std::span words{reinterpret_cast<float*>(m_reports.data()), kReportWords * producers};
    m_reportWords += takeArrived(&m_reportsThere[m_reportWords], words.subspan(m_reportWords));
    if (m_reportWords < words.size()) return false;
    m_reportsDue = false;
    markAbsent(m_reportsThere.first(words.size()));

    for (const SpotReport& report : std::span{m_reports}.first(producers)) {
        m_totals.light += report.light;
        m_totals.peak = std::max(m_totals.peak, report.peak);
        m_totals.lit += report.lit;
        m_totals.dark += report.dark;
    }
    return true;
}

bool SpotResults::takeSlopes() noexcept {
    if (m_columnsDue.empty()) return true;
    const std::span slopes = std::span{m_bandSlopes}.first(m_columnsDue.size());
    m_slopesTaken += takeArrived(&m_slopesThere[m_slopesTaken], slopes.subspan(m_slopesTaken));
    if (m_slopesTaken < slopes.size()) return false;
    markAbsent(m_slopesThere.first(slopes.size()));
    for (std::size_t i = 0; i < slopes.size(); ++i) m_slopes[m_columnsDue[i]] = slopes[i];
    m_columnsDue = {};
    return true;
}

} // namespace kiloloop::resident
