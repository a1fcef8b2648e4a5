#pragma once

#include "mirror/channel.h"
#include "mirror/neighbour_limit.h"
#include "mirror/volts.h"
#include <memory>
#include <optional>

namespace kiloloop {

/// The arithmetic and the limits of a mirror with channels. It never changes.
struct CombinerCalibration {
    /// 1 for each cell that is an actuator.
    std::vector<std::uint8_t> real;
    /// Each cell's range: its stroke, less what its neighbours rule out. An empty cell has only 0.
    std::vector<float> low;
    std::vector<float> high;
    bool removePiston = false;
    float maxStep = HUGE_VALF;
    std::optional<NeighbourLimit> neighbours;
    VoltsLaw volts;
};

/// From a mirror's channels to its next shape, which meets every limit whatever they hold. All but the constructor are
/// for the frame path.
class ChannelSum {
public:
    explicit ChannelSum(std::shared_ptr<const CombinerCalibration> calibration);

    const CombinerCalibration& calibration() const noexcept { return *m_calibration; }
    std::span<const float> shape() const noexcept { return m_shape; }
    /// That shape as the law gives it, before rounding.
    std::span<const double> volts() noexcept;
    /// Where the first step starts from. A shape that breaks the limits counts as the nearest that does not.
    void startFrom(const Stream& mirror) noexcept;

    /// Adds up the offset and all channels but `apart`, which may be null. A control loop's frame then needs only one
    /// addition for each actuator.
    void addUp(std::span<const std::shared_ptr<Channel>> channels, const Channel* apart, const float* offset) noexcept;
    /// Brings what `step` needs into this core's cache.
    void prefetch() const noexcept;
    /// Moves the shape towards that sum plus `own`, which may be empty. Gives the share of the way that it went.
    float step(std::span<const float> own) noexcept;
    /// After a step with that `own`: what the stroke and the neighbours cut off each real actuator.
    std::span<const float> cutOff(std::span<const float> own) noexcept;

private:
    /// For a target that is within each cell's range.
    void limitNeighbours() noexcept;
    float ramp() noexcept;

    std::shared_ptr<const CombinerCalibration> m_calibration;
    /// 1 over their number for the real cells, and 0 for the others.
    AlignedVector<float> m_meanWeights;
    /// In double precision, so that two large channels that cancel do not swallow a small one.
    std::vector<double> m_sum;
    std::vector<double> m_volts;
    AlignedVector<float> m_base;
    AlignedVector<float> m_zeros;
    /// Where it is the same for every cell, which spares reading two arrays.
    std::optional<Bounds> m_commonRange;
    float m_ownPiston = 0;
    AlignedVector<float> m_target;
    AlignedVector<float> m_shape;
    AlignedVector<float> m_scratch;
    /// Whether the shape has reached the target, which `m_target` then need not hold.
    bool m_arrived = true;
};

} // namespace kiloloop
