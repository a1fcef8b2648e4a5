#include "mvm/cpu/frame_kernels.h"
#include "sensor/centroids/centroid_kernels.h"
#include "sensor/centroids/centroider.h"

namespace kiloloop {
namespace {

/// Windows are too narrow to fill a vector, so it sums down the columns of a whole row of lenslets, and then across.
class CpuCentroider final : public Centroider {
public:
    CpuCentroider(const SensorCalibration& calibration, const FrameSource& source)
        : Centroider(calibration, source), m_width(calibration.shape[0]),
          m_rowPixels(spots().lenslets.window() * static_cast<parallel::Index>(m_width)),
          m_lines(m_rowPixels + kVectorOverread), m_columnLight(m_width + kVectorOverread),
          m_columnMoments(m_columnLight), m_light(spots().subapertures.size() + kVectorOverread), m_x(m_light),
          m_y(m_light), m_centreX(m_light), m_firstColumn(m_light.size()) {
        for (std::size_t i = 0; const Subaperture& each : spots().subapertures) {
            const parallel::Index begin = each.y * static_cast<parallel::Index>(m_width);
            if (m_rows.empty() || m_rows.back().begin != begin) m_rows.push_back({begin, each.centreY, i, 0});
            ++m_rows.back().count;
            m_firstColumn[i] = each.x;
            m_centreX[i++] = each.centreX;
        }
    }

    void submit(const FrameBand& band) noexcept override {
        const Instant begun = Clock::now();
        if (band.index == 0) m_nextRow = 0;
        for (Range left = pixelsOf(band); left.size() > 0;) left.begin = takeSome(band, left);
        if (band.index + 1 == sensor().bands) storeSlopes(m_light.data(), m_x.data(), m_y.data());
        m_time = Clock::now() - begun;
    }

    bool complete() noexcept override { return true; }

    Duration calibrateTime() const noexcept override { return m_time; }
    std::span<const DeviceTimes> deviceTimes() noexcept override { return {&m_noTimes, 1}; }
    const char* fault() const noexcept override { return nullptr; }

private:
    /// The subapertures in use in one row of lenslets.
    struct Row {
        /// The first pixel of its first line.
        parallel::Index begin;
        float centreY;
        std::size_t first;
        std::size_t count;
    };

    /// Goes on from the first of the pixels that are `left`, to the start or the end of a row, and says how far it
    /// came.
    parallel::Index takeSome(const FrameBand& band, Range left) noexcept {
        const parallel::Index rowBegin = m_nextRow < m_rows.size() ? m_rows[m_nextRow].begin : left.end;
        if (left.begin < rowBegin) { // These count only in the totals.
            const parallel::Index end = std::min({rowBegin, left.end, left.begin + m_rowPixels});
            calibrate(band, {left.begin, end}, m_lines.data());
            return end;
        }
        const parallel::Index end = std::min(rowBegin + m_rowPixels, left.end);
        calibrate(band, {left.begin, end}, &m_lines[left.begin - rowBegin]);
        if (end == rowBegin + m_rowPixels) sum(band, m_rows[m_nextRow++]);
        return end;
    }

    // The next row's pixels come from the camera's core meanwhile, a few lines at a time, so that asking never stalls.
    void sum(const FrameBand& band, const Row& row) noexcept {
        const Lenslets& lenslets = spots().lenslets;
        const parallel::Index next = row.begin + m_rowPixels;
        const ColumnSums columns{m_columnLight.data(), m_columnMoments.data()};
        prefetchPixels(band, {next, next + m_rowPixels / 2});
        sumColumns(m_lines.data(), m_width, lenslets.window(), row.centreY, static_cast<float>(lenslets.threshold),
                   columns);
        prefetchPixels(band, {next + m_rowPixels / 2, next + m_rowPixels});
        const std::size_t i = row.first;
        sumWindows(columns, lenslets.window(),
                   {row.count, &m_firstColumn[i], &m_centreX[i], &m_light[i], &m_x[i], &m_y[i]});
    }

    std::size_t m_width;
    std::vector<Row> m_rows;
    std::size_t m_nextRow = 0;
    parallel::Index m_rowPixels;
    /// The calibrated lines under the row in hand, which stay in the first cache.
    AlignedVector<float> m_lines;
    AlignedVector<float> m_columnLight, m_columnMoments;
    /// For each subaperture.
    AlignedVector<float> m_light, m_x, m_y, m_centreX;
    AlignedVector<std::int32_t> m_firstColumn;
    Duration m_time{};
    DeviceTimes m_noTimes;
};

} // namespace

std::unique_ptr<Centroider> makeCpuCentroider(const SensorCalibration& sensor, const FrameSource& source) {
    return std::make_unique<CpuCentroider>(sensor, source);
}

} // namespace kiloloop
