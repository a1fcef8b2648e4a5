#include "mvm/cpu/frame_kernels.h"
#include "sensor/centroids/centroid_kernels.h"
#include "sensor/centroids/centroider.h"

namespace kiloloop {
namespace {

/// Windows are too narrow to fill a vector, so it sums down the columns of a whole row of lenslets, and then across.
class CpuCentroider final : public Centroider {
public:
    CpuCentroider(const SensorCalibration& calibration, const FrameSource& source)
        : Centroider(calibration, source), m_width(calibration.shape[0]), m_frame(pixelCount() + kVectorOverread),
          m_columnLight(m_width + kVectorOverread), m_columnMoments(m_columnLight),
          m_light(spots().subapertures.size() + kVectorOverread), m_x(m_light), m_y(m_light), m_centreX(m_light),
          m_firstColumn(m_light.size()) {
        for (std::size_t i = 0; const Subaperture& each : spots().subapertures) {
            if (m_rows.empty() || m_rows.back().y != each.y) m_rows.push_back({each.y, each.centreY, i, 0});
            ++m_rows.back().count;
            m_firstColumn[i] = each.x;
            m_centreX[i++] = each.centreX;
        }
    }

    void submit(const FrameBand& band) noexcept override {
        const Instant begun = Clock::now();
        if (band.index == 0) m_nextRow = 0;
        Range left = pixelsOf(band);
        // A row is summed while its pixels are still in the first cache.
        for (; m_nextRow < m_rows.size() && endOf(m_rows[m_nextRow]) <= left.end; ++m_nextRow) {
            const Row& row = m_rows[m_nextRow];
            calibrate(band, {left.begin, endOf(row)}, m_frame.data());
            left.begin = std::max(left.begin, endOf(row));
            sum(row);
        }
        calibrate(band, left, m_frame.data());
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
        int y;
        float centreY;
        std::size_t first;
        std::size_t count;
    };

    parallel::Index endOf(const Row& row) const noexcept {
        return (row.y + spots().lenslets.window()) * static_cast<parallel::Index>(m_width);
    }

    void sum(const Row& row) noexcept {
        const Lenslets& lenslets = spots().lenslets;
        const ColumnSums columns{m_columnLight.data(), m_columnMoments.data()};
        sumColumns(&m_frame[row.y * m_width], m_width, lenslets.window(), row.centreY,
                   static_cast<float>(lenslets.threshold), columns);
        const std::size_t i = row.first;
        sumWindows(columns, lenslets.window(),
                   {row.count, &m_firstColumn[i], &m_centreX[i], &m_light[i], &m_x[i], &m_y[i]});
    }

    std::size_t m_width;
    std::vector<Row> m_rows;
    std::size_t m_nextRow = 0;
    AlignedVector<float> m_frame;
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
