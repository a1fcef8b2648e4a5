#include "core/error.h"
#include "core/text.h"
#include "tracks/readers.h"

#include <nlohmann/json.hpp>

#include <numeric>

namespace kiloloop::tracks {
namespace {

using Json = nlohmann::json;

Json parseDocument(std::string_view text) {
    constexpr int kDeepest = 16;
    constexpr std::size_t kMaxValues = 8 * Collision::kMaxHits;
    std::string field;
    std::size_t values = 0;
    const auto watch = [&](int depth, Json::parse_event_t event, const Json& parsed) {
        if (depth == 1 && event == Json::parse_event_t::key) field = parsed.get<std::string>().substr(0, 80);
        if (depth > kDeepest || ++values > kMaxValues)
            refuseField(field, "is past the limit of what an event can hold");
        return true;
    };
    try {
        return Json::parse(text, watch);
    } catch (const Json::exception& error) {
        const std::string problem =
            fmt::format("is truncated, not finite or otherwise not JSON ({:.200})", error.what());
        if (field.empty()) throw Error{"it " + problem + '.'};
        refuseField(field, problem);
    }
}

const Json& listIn(const Json& object, const char* field) {
    if (!object.contains(field) || !object[field].is_array()) refuseField(field, "is missing, or is not a list");
    return object[field];
}

double numberOf(const Json& value, std::string_view field) {
    if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
    if (!value.is_number() || std::abs(value.get<double>()) > std::numeric_limits<float>::max())
        refuseField(field, "has a value that is not a finite number");
    return value.get<double>();
}

std::uint32_t placeOf(const Json& value, std::string_view field, double least, double most) {
    const double place = numberOf(value, field);
    if (place < least || place > most || place != std::floor(place)) {
        refuseField(field, fmt::format("has {}, where a whole number from {} to {} is needed", place, least, most));
    }
    return static_cast<std::uint32_t>(place);
}

void readParticles(const Json& truth, Collision& collision) {
    const Json& columns = listIn(truth, "description");
    collision.hasTruth = true;
    for (const Json& row : listIn(truth, "particles")) {
        const auto cell = [&](const char* name) -> const Json& {
            const auto column =
                static_cast<std::size_t>(std::find(columns.begin(), columns.end(), name) - columns.begin());
            if (column == columns.size() || !row.is_array() || column >= row.size())
                refuseField(name, "is missing from a particle");
            return row[column];
        };
        const auto number = [&](const char* name) { return numberOf(cell(name), name); };
        Particle particle{static_cast<int>(std::clamp(number("pid"), -2e9, 2e9)),
                          static_cast<float>(number("p")),
                          number("hasVelo") != 0,
                          number("isLong") != 0,
                          number("fromStrangeDecay") != 0,
                          number("fromBeautyDecay") != 0,
                          {}};
        for (const Json& hit : cell("hits"))
            particle.hits.push_back(placeOf(hit, "hits", 0, static_cast<double>(collision.hits()) - 1));
        collision.particles.push_back(std::move(particle));
    }
}

} // namespace

Collision parseJson(std::string_view text) {
    constexpr const char* kSums = "module_prefix_sum";
    const Json event = parseDocument(text);
    const Json& sums = listIn(event, kSums);
    requireCount(kSums, std::ssize(sums) - 1, Collision::kMaxModules);
    Collision collision;
    placeOf(sums[0], kSums, 0, 0);
    for (std::size_t module = 1; module < sums.size(); ++module) {
        collision.moduleStarts.push_back(
            placeOf(sums[module], kSums, collision.moduleStarts.back(), Collision::kMaxHits));
    }
    const std::size_t hits = collision.moduleStarts.back();
    for (const auto& [name, values] : {std::pair{"x", &collision.x}, {"y", &collision.y}, {"z", &collision.z}}) {
        const Json& list = listIn(event, name);
        if (list.size() != hits)
            refuseField(name, fmt::format("has {} values, but '{}' adds up to {}", list.size(), kSums, hits));
        for (const Json& value : list) values->push_back(static_cast<float>(numberOf(value, name)));
    }
    collision.ids.resize(hits);
    std::iota(collision.ids.begin(), collision.ids.end(), 0);
    if (event.contains("montecarlo") && !event["montecarlo"].empty()) readParticles(event["montecarlo"], collision);
    return collision;
}

} // namespace kiloloop::tracks
