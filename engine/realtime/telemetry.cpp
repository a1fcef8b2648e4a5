#include "realtime/telemetry.h"

#include "core/text.h"

#include <algorithm>

namespace kiloloop {
namespace {

constexpr std::size_t kDefaultFrames = 4096;
constexpr std::size_t kFiltersKept = 32;
constexpr std::size_t kMaxDefaultRing = std::size_t{256} << 20;

} // namespace

std::string ringName(const std::string& loop, Ring ring) {
    constexpr std::array<std::string_view, kRings> kSuffixes{
        "timing", "out", "residual", "applied", "closed", "offset", "slopes", "inputs", "setpoint", "open", "filter"};
    return fmt::format("{}_{}", loop, kSuffixes[static_cast<std::size_t>(ring)]);
}

std::vector<std::string> timing_record::names(std::size_t values) {
    std::vector<std::string> all{"input_cnt0", "unix_seconds", "latency_us"};
    for (const std::string_view stage : kStageNames) all.push_back(fmt::format("{}_us", stage));
    for (std::size_t device = 0; all.size() < values; ++device) {
        for (const char* stage : {"to_device", "multiply", "from_device"})
            all.push_back(fmt::format("device{}_{}_us", device, stage));
    }
    return all;
}

Telemetry::Telemetry(const StreamFolder& folder, const std::string& loop, const Shapes& shapes,
                     std::optional<unsigned> frames, const StreamStyle& style, const Telemetry* before) {
    for (const auto& [ring, shape] : shapes) {
        const auto index = static_cast<std::size_t>(ring);
        StreamPlan plan{shape, ring == Ring::Timing || ring == Ring::Inputs ? PixelType::F64 : PixelType::F32, 0,
                        std::string{kTelemetryRole}};
        plan.keywordSlots = 1;
        const std::size_t affordable = kMaxDefaultRing / (plan.frame.elements() * sizeOf(plan.type));
        plan.ringDepth = frames ? *frames : std::clamp<std::size_t>(affordable, 2, kDefaultFrames);
        if (ring == Ring::Filter) plan.ringDepth = kFiltersKept;
        const std::string name = ringName(loop, ring);
        const std::shared_ptr<StreamWriter> old = before != nullptr ? before->m_rings[index] : nullptr;
        if (old && fitsPlan(old->stream(), plan)) {
            m_rings[index] = old;
            continue;
        }
        // The old one is locked by ourselves, and is written until the swap.
        if (old && (!old->stream().stale() || old->stream().disturbed()))
            createStream(folder, name, plan, style, Overwrite::Allow);
        m_rings[index] = openOwnStream(folder, name, plan, style);
    }
}

void Telemetry::append(Ring ring, std::span<const float> values, const FrameOrigin& origin) noexcept {
    m_rings[static_cast<std::size_t>(ring)]->publish(values, origin);
}

void Telemetry::append(const FrameTiming& timing, const FrameOrigin& origin) noexcept {
    StreamWriter& ring = *m_rings[static_cast<std::size_t>(Ring::Timing)];
    auto* record = reinterpret_cast<double*>(ring.begin());
    record[timing_record::kNumber] = static_cast<double>(timing.number);
    record[timing_record::kUnixSeconds] = unixSeconds();
    record[timing_record::kLatency] = toMicroseconds(timing.latency());
    double* next = std::ranges::transform(timing.stages, record + timing_record::kStages, toMicroseconds).out;
    for (const DeviceTimes& device : timing.devices) {
        for (const Duration time : {device.toDevice, device.multiply, device.fromDevice})
            *next++ = toMicroseconds(time);
    }
    ring.commit(origin);
}

bool Telemetry::stale() const {
    return std::ranges::any_of(m_rings, [](const auto& ring) { return ring && ring->stream().stale(); });
}

} // namespace kiloloop
