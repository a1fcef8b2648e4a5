#include "mirror/channel_sum.h"
#include "core/prefetch.h"
#include "mvm/cpu/frame_kernels.h"

#include <algorithm>
#include <numeric>

namespace kiloloop {

namespace {

/// Far beyond any stroke, and far enough below the largest float that nothing here overflows.
constexpr double kMaxSum = 1e30;

} // namespace

ChannelSum::ChannelSum(std::shared_ptr<const CombinerCalibration> calibration)
    : m_calibration(std::move(calibration)), m_meanWeights(m_calibration->real.size()), m_sum(m_meanWeights.size()),
      m_volts(m_sum), m_base(m_meanWeights), m_zeros(m_meanWeights), m_target(m_meanWeights), m_shape(m_meanWeights),
      m_scratch(m_meanWeights) {
    const std::vector<std::uint8_t>& real = m_calibration->real;
    const auto count = static_cast<float>(std::ranges::count(real, 1));
    std::ranges::transform(real, m_meanWeights.begin(), [&](float isReal) { return isReal / count; });
    const auto isConstant = [](const std::vector<float>& values) {
        return std::ranges::min(values) == std::ranges::max(values);
    };
    if (isConstant(m_calibration->low) && isConstant(m_calibration->high) && !m_calibration->removePiston)
        m_commonRange = {m_calibration->low[0], m_calibration->high[0]};
}

std::span<const double> ChannelSum::volts() noexcept {
    calibration().volts.convert(m_shape, m_volts);
    return m_volts;
}

void ChannelSum::startFrom(const Stream& mirror) noexcept {
    decodePixels<float>(mirror.layout().type, mirror.pixels(mirror.lastSlice()), m_target);
    for (std::size_t i = 0; i < m_target.size(); ++i)
        m_target[i] =
            std::clamp(std::isfinite(m_target[i]) ? m_target[i] : 0, calibration().low[i], calibration().high[i]);
    limitNeighbours();
    m_shape.swap(m_target);
}

void ChannelSum::addUp(std::span<const std::shared_ptr<Channel>> channels, const Channel* apart,
                       const float* offset) noexcept {
    std::ranges::fill(m_sum, 0);
    for (const std::shared_ptr<Channel>& channel : channels) {
        if (channel.get() != apart && !channel->unused())
            std::ranges::transform(m_sum, channel->values(), m_sum.begin(), std::plus{});
    }
    double piston = 0;
    if (const std::vector<std::uint8_t>& real = calibration().real; calibration().removePiston) {
        piston = std::transform_reduce(m_sum.begin(), m_sum.end(), real.begin(), 0.0) /
                 static_cast<double>(std::ranges::count(real, 1));
    }
    for (std::size_t i = 0; i < m_sum.size(); ++i)
        m_base[i] = static_cast<float>(std::min(std::max(m_sum[i] - piston + offset[i], -kMaxSum), kMaxSum));
}

void ChannelSum::prefetch() const noexcept {
    for (const std::vector<float>* ends : {&calibration().low, &calibration().high}) {
        if (!m_commonRange) kiloloop::prefetch<false>(std::as_bytes(std::span{*ends}));
    }
    kiloloop::prefetch<false>(std::as_bytes(std::span{m_base}));
    kiloloop::prefetch<true>(std::as_bytes(std::span{m_target}));
}

float ChannelSum::step(std::span<const float> own) noexcept {
    if (own.empty()) own = m_zeros;
    m_ownPiston = calibration().removePiston ? sumOfProducts(own, m_meanWeights.data()) : 0;
    if (m_commonRange) {
        gate(own.data(), m_base.data(), *m_commonRange, m_target);
    } else {
        addWithin(m_base.data(), own.data(), m_ownPiston, calibration().low.data(), calibration().high.data(),
                  m_target);
    }
    limitNeighbours();

    const float share = std::isinf(calibration().maxStep) ? 1 : ramp();
    m_arrived = share == 1;
    if (m_arrived) m_shape.swap(m_target);
    return share;
}

void ChannelSum::limitNeighbours() noexcept {
    const CombinerCalibration& limits = calibration();
    if (!limits.neighbours || !limits.neighbours->apply(m_target, m_scratch)) return;
    for (std::size_t i = 0; i < m_target.size(); ++i)
        m_target[i] = Bounds{limits.low[i], limits.high[i]}.clip(m_target[i]);
}

// The whole step is scaled, since every shape between two that meet the limits meets them too.
float ChannelSum::ramp() noexcept {
    const CombinerCalibration& limits = calibration();
    const float distance = largestDifference(m_target, m_shape);
    if (distance <= limits.maxStep) return 1;
    const float share = allowingForRounding(limits.maxStep, largestMagnitude(m_shape) + limits.maxStep) / distance;
    for (std::size_t i = 0; i < m_shape.size(); ++i)
        m_shape[i] = Bounds{limits.low[i], limits.high[i]}.clip(m_shape[i] + share * (m_target[i] - m_shape[i]));
    return share;
}

std::span<const float> ChannelSum::cutOff(std::span<const float> own) noexcept {
    const std::span<const float> target = m_arrived ? m_shape : m_target;
#pragma omp simd
    for (std::size_t i = 0; i < own.size(); ++i) {
        const float excess = (m_base[i] + (own[i] - m_ownPiston)) - target[i];
        m_scratch[i] = m_meanWeights[i] != 0 ? excess : 0;
    }
    return m_scratch;
}

} // namespace kiloloop
