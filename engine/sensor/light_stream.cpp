#include "sensor/light_stream.h"

#include "core/error.h"

#include <algorithm>

namespace kiloloop {
namespace {

/// The fields of a `Light`, in their order.
using LightRecord = std::array<double, 6>;

StreamPlan lightPlan() {
    return {.frame = {LightRecord{}.size()}, .type = PixelType::F64, .role = "light", .keywordSlots = 1};
}

/// The name of the stream that goes with this output, through any link.
std::string lightStreamOf(const StreamFolder& folder, const std::string& output) {
    constexpr std::string_view kSuffix = "_light";
    return folder.resolvedFileOf(output)
        .stem()
        .stem()
        .string()
        .substr(0, kMaxStreamName - kSuffix.size())
        .append(kSuffix);
}

} // namespace

LightWriter::LightWriter(const StreamFolder& folder, const std::string& output, const StreamStyle& style)
    : m_writer(openOwnStream(folder, lightStreamOf(folder, output), lightPlan(), style)) {}

bool LightWriter::serves(const std::string& output) const {
    const Stream& stream = m_writer->stream();
    return !stream.stale() && stream.name() == lightStreamOf(stream.folder(), output);
}

void LightWriter::publish(const Light& light) noexcept {
    m_writer->publish<double>(LightRecord{static_cast<double>(light.method), light.flux, light.starlight, light.snr,
                                          light.expected, light.corrupt ? 1.0 : 0.0});
}

std::shared_ptr<LightReader> LightReader::find(const StreamFolder& folder, const std::string& input) {
    try {
        const std::string name = lightStreamOf(folder, input);
        if (!folder.has(name)) return nullptr;
        Stream stream{folder, name, Stream::Access::Look};
        const bool ours = stream.keyword(kRoleKeyword) == lightPlan().role && fitsPlan(stream, lightPlan());
        return ours ? std::make_shared<LightReader>(std::move(stream)) : nullptr;
    } catch (const SetupError&) {
        return nullptr;
    }
}

std::optional<Light> LightReader::poll() noexcept {
    constexpr int kTries = 200; // Writing a record takes less time than these.
    for (int attempt = 0; attempt < kTries && m_stream.count() != m_seen; ++attempt, relaxCpu()) {
        const std::optional<FramePlace> place = m_stream.newest();
        const auto record = m_stream.entry<LightRecord>(m_stream.layout().at.pixels, 0);
        if (!place || !m_stream.intact(*place)) continue;
        m_seen = place->number;
        m_live = true;
        const auto method = record[0] == static_cast<double>(Light::Method::Aperture) ? Light::Method::Aperture
                            : record[0] == static_cast<double>(Light::Method::Spots)  ? Light::Method::Spots
                                                                                      : Light::Method::Sum;
        return Light{method, record[1], record[2], record[3], record[4], record[5] != 0};
    }
    return {};
}

} // namespace kiloloop
