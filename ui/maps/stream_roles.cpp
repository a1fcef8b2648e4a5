#include "ui/maps/stream_roles.h"

#include "realtime/telemetry.h"
#include "ui/models/loop_facts.h"

namespace kiloloop::ui {

std::optional<SpotSource> StreamRoles::spots(const std::string& stream) const {
    for (const LoopSummary& loop : m_link.loops()) {
        SpotSource spots{.stream = loop.kind == "slopes" ? outputOf(loop) : ringName(loop.name, Ring::Slopes)};
        for (const std::string& input : loop.inputs) {
            const auto setting = [&](const char* key) { return loop.setting(sensorKey(loop, input, key)); };
            if (!setting("grid").is_array()) continue;
            setting("grid").get_to(spots.lenslets.grid);
            setting("pitch").get_to(spots.lenslets.pitch);
            setting("origin").get_to(spots.lenslets.origin);
            spots.lenslets.layout =
                setting("slope_layout") == "stacked" ? SlopeLayout::Stacked : SlopeLayout::SideBySide;
            if (input == stream) return spots;
            spots.first += spots.lenslets.slopeShape().elements();
        }
    }
    return {};
}

std::shared_ptr<const Image> StreamRoles::dark(const std::string& stream) {
    for (const LoopSummary& loop : m_link.loops()) {
        const std::string key = sensorKey(loop, stream, "dark");
        if (std::ranges::count(loop.inputs, stream) != 0 && loop.setting(key).is_string()) return m_dark.of(loop, key);
    }
    return {};
}

StrokeSetting StreamRoles::stroke(const std::string& stream) {
    const LoopSummary* loop = writerOf(m_link.status(), stream);
    for (const LoopSummary& each : m_link.loops()) loop = ringName(each.name, Ring::Out) == stream ? &each : loop;
    if (loop == nullptr) loop = mirrorWithChannel(m_link.status(), stream);
    return loop != nullptr ? StrokeSetting{strokeBoundsOf(*loop), m_stroke.of(*loop, "stroke")} : StrokeSetting{};
}

bool StreamRoles::expectsFrames(const std::string& stream) const {
    if (m_link.replays()) return false;
    const LoopSummary* writer = writerOf(m_link.status(), stream);
    if (writer != nullptr) return writer->control ? writer->closed() : !writer->mirror;
    return mirrorWithChannel(m_link.status(), stream) == nullptr;
}

} // namespace kiloloop::ui
