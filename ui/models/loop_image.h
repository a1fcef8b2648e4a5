#pragma once

#include "image/image.h"
#include "ui/models/engine_link.h"

namespace kiloloop::ui {

/// One of a loop's images, as the engine has it in force. It is fetched again only when the loop's settings change.
class LoopImage : public QObject {
public:
    explicit LoopImage(EngineLink& link) : m_link(link) {}

    /// With `index`, that one along its last axis. Null if the key has no image, and until the engine has answered.
    std::shared_ptr<const Image> of(const LoopSummary& loop, const std::string& key, std::optional<int> index = {});

private:
    EngineLink& m_link;
    Json m_wanted;
    /// The engine and the loop's generation that it was last asked of.
    std::optional<std::pair<double, std::uint64_t>> m_asked;
    bool m_asking = false;
    std::shared_ptr<const Image> m_image;
};

} // namespace kiloloop::ui
