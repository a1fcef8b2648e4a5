#include "ui/models/loop_image.h"

namespace kiloloop::ui {

std::shared_ptr<const Image> LoopImage::of(const LoopSummary& loop, const std::string& key, std::optional<int> index) {
    Json wanted{{"loop", loop.name}, {"key", key}};
    if (index) wanted["index"] = *index;
    const bool hasImage = loop.setting(key).is_string();
    if (std::exchange(m_wanted, wanted) != wanted || !hasImage) {
        m_image.reset();
        m_asked.reset();
    }
    const std::pair now{m_link.status().startTime, loop.generation};
    if (!hasImage || m_asking || !m_link.live() || std::exchange(m_asked, now) == now) return m_image;
    m_asking = true;
    m_link.send("image", wanted, this, [this, wanted](const EngineLink::Answer& answer) {
        m_asking = false;
        if (wanted != m_wanted) return;
        m_image.reset();
        if (!answer.refusal.isEmpty()) return;
        Image image{Shape{answer.fields.at("shape").get<std::vector<std::size_t>>()}};
        std::ranges::transform(answer.fields.at("values"), image.values.begin(),
                               [](const Json& value) { return value.is_number() ? value.get<float>() : NAN; });
        m_image = std::make_shared<const Image>(std::move(image));
    });
    return m_image;
}

} // namespace kiloloop::ui
