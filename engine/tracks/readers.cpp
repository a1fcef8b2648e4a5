#include "tracks/readers.h"

#include "core/error.h"
#include "core/text.h"

namespace kiloloop::tracks {

void refuseField(std::string_view field, std::string_view problem) {
    throw Error{fmt::format("field '{}' {}.", field, problem)};
}

void requireCount(std::string_view field, std::int64_t count, std::size_t most) {
    if (count < 0 || static_cast<std::size_t>(count) > most)
        refuseField(field, fmt::format("counts {}, which is not from 0 to the limit of {}", count, most));
}

Collision readCollision(const Path& file) {
    constexpr std::size_t kMaxFileBytes = std::size_t{100} << 20;
    const std::string contents = readFile(file, kMaxFileBytes);
    try {
        return lowercase(file.extension().string()) == ".json" ? parseJson(contents) : parseBinary(contents);
    } catch (const Error& error) {
        throw Error{fmt::format("{}: {}", file.string(), error.what())};
    }
}

} // namespace kiloloop::tracks
