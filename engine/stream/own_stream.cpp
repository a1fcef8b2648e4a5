#include "stream/own_stream.h"

#include "core/error.h"
#include "core/text.h"

namespace kiloloop {
namespace {

/// Nothing where there is none, or only what truncation has left of one.
std::optional<Stream> lookAt(const StreamFolder& folder, const std::string& name) {
    try {
        return Stream{folder, name, Stream::Access::Look};
    } catch (const NotReady&) {
        return {};
    } catch (const SetupError&) {
        std::error_code unknown;
        if (std::filesystem::file_size(folder.fileOf(name), unknown) < sizeof(StreamHeader)) return {};
        throw;
    }
}

} // namespace

bool fitsPlan(const Stream& stream, const StreamPlan& plan) {
    return stream.layout().shape == plan.streamShape() && stream.layout().type == plan.type && !stream.stale();
}

void requireOwnStream(const StreamFolder& folder, const std::string& name, std::string_view role) {
    if (const std::optional<Stream> stream = lookAt(folder, name); stream && stream->keyword(kRoleKeyword) != role) {
        throw SetupError{
            fmt::format("Stream \"{}\" is needed for kiloloop's {}, but something else made it.", name, role),
            "Choose another name, or remove that stream."};
    }
}

std::unique_ptr<StreamWriter> openOwnStream(const StreamFolder& folder, const std::string& name, const StreamPlan& plan,
                                            const StreamStyle& style) {
    requireOwnStream(folder, name, plan.role);
    const auto open = [&] {
        auto writer = std::make_unique<StreamWriter>(folder, name);
        writer->reserve();
        return writer;
    };
    if (const std::optional<Stream> existing = lookAt(folder, name)) {
        // Opened even if it does not fit, so that one in use by another engine is refused rather than replaced.
        if (auto writer = open(); fitsPlan(*existing, plan) && existing->layout().version == style.version &&
                                  existing->layout().keywords == plan.keywordSlots)
            return writer;
    }
    createStream(folder, name, plan, style, Overwrite::Allow);
    return open();
}

std::unique_ptr<StreamWriter> remakeOwnStream(const StreamFolder& folder, const std::string& name,
                                              const StreamPlan& plan, const StreamStyle& style) {
    requireOwnStream(folder, name, plan.role);
    if (lookAt(folder, name)) StreamWriter{folder, name}.claimAsMaker();
    createStream(folder, name, plan, style, Overwrite::Allow);
    auto writer = std::make_unique<StreamWriter>(folder, name);
    writer->claimAsMaker();
    return writer;
}

} // namespace kiloloop
