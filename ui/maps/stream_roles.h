#pragma once

#include "ui/maps/picture.h"
#include "ui/models/loop_image.h"

namespace kiloloop::ui {

/// What the engine's loops say about a stream, for a map of it to show.
class StreamRoles {
public:
    explicit StreamRoles(EngineLink& link) : m_link(link), m_dark(link), m_stroke(link) {}

    /// These two are of a loop that reads it as a camera.
    std::optional<SpotSource> spots(const std::string& stream) const;
    std::shared_ptr<const Image> dark(const std::string& stream);
    /// That of the loop that writes it or, failing that, of the mirror that adds it up.
    StrokeSetting stroke(const std::string& stream);
    /// False for a mirror and its channels, which rightly stand still unless a loop is closed on them.
    bool expectsFrames(const std::string& stream) const;

private:
    EngineLink& m_link;
    LoopImage m_dark;
    LoopImage m_stroke;
};

} // namespace kiloloop::ui
