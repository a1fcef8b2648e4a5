#pragma once

#include "stream/layout.h"
#include "stream/stream_folder.h"

#include <sys/types.h>

namespace kiloloop {

/// How the streams that we create are made.
struct StreamStyle {
    StreamVersion version = StreamVersion::V200;
    mode_t mode = 0660;
    /// A name or a number; empty for the folder's or the process's own.
    std::string group;

    bool operator==(const StreamStyle&) const = default;
};

/// The keyword that marks the streams that kiloloop may make anew: its value is a `StreamPlan::role`.
inline constexpr std::string_view kRoleKeyword = "KILOLOOP";
inline constexpr std::string_view kTelemetryRole = "telemetry";

struct StreamPlan {
    Shape frame;
    PixelType type = PixelType::F32;
    /// Slices of a ring; 0 for a plain stream.
    std::size_t ringDepth = 0;
    /// Such as "telemetry"; empty for a stream that belongs to the user.
    std::string role;
    /// Whether milk's purge should leave it after we have gone.
    bool permanent = false;
    /// cacao makes anew, as zeros, any channel or reference that has another number of keyword slots.
    std::uint16_t keywordSlots = 6000;

    /// A vector becomes n x 1, as milk expects.
    Shape streamShape() const;
};

/// Builds the file under another name and moves it into place, through any link. With `Overwrite::Refuse`, a stream
/// that is there already, or appears meanwhile, is left alone. Says whether it was created.
bool createStream(const StreamFolder& folder, const std::string& name, const StreamPlan& plan, const StreamStyle& style,
                  Overwrite overwrite = Overwrite::Refuse);

} // namespace kiloloop
