#include "core/text.h"
#include "tracks/readers.h"

#include <algorithm>
#include <cmath>

#include <unordered_map>

namespace kiloloop::tracks {
namespace {

/// Little-endian fields with no padding.
class Fields {
public:
    explicit Fields(std::string_view bytes) : m_left(bytes) {}

    std::size_t left() const { return m_left.size(); }

    std::string_view bytes(std::string_view field, std::size_t count) {
        if (count > left())
            refuseField(field, fmt::format("is truncated: it needs {} bytes, and {} are left", count, left()));
        const std::string_view taken = m_left.substr(0, count);
        m_left.remove_prefix(count);
        return taken;
    }

    template <typename T>
    std::vector<T> array(std::string_view field, std::size_t count) {
        const std::string_view taken = bytes(field, count * sizeof(T));
        std::vector<T> values(count);
        taken.copy(reinterpret_cast<char*>(values.data()), taken.size());
        return values;
    }

    template <typename T>
    T one(std::string_view field) {
        T value;
        bytes(field, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
        return value;
    }

private:
    std::string_view m_left;
};

void readModules(Fields& fields, Collision& collision, std::size_t modules, std::int64_t hits) {
    fields.bytes("module z", 4 * modules);
    const auto firsts = fields.array<std::int32_t>("first hit", modules);
    const auto counts = fields.array<std::int32_t>("hit count", modules);
    std::int64_t total = 0;
    for (std::size_t module = 0; module < modules; ++module) {
        requireCount("hit count", counts[module], Collision::kMaxHits);
        if (firsts[module] != total && counts[module] != 0) {
            refuseField("first hit", fmt::format("is {} for module {}, but the modules before have {}", firsts[module],
                                                 module, total));
        }
        total += counts[module];
        collision.moduleStarts.push_back(static_cast<std::uint32_t>(total));
    }
    if (total != hits) refuseField("hit count", fmt::format("adds up to {}, but the event has {} hits", total, hits));
}

void readTruth(Fields& fields, Collision& collision,
               const std::unordered_map<std::uint32_t, std::uint32_t>& placeOfId) {
    constexpr std::size_t kMinParticle = 36;
    const auto count = fields.one<std::uint32_t>("particle count");
    requireCount("particle count", count, fields.left() / kMinParticle);
    collision.hasTruth = true;
    collision.particles.resize(count);
    for (Particle& particle : collision.particles) {
        fields.bytes("particle key", 4);
        particle.code = fields.one<std::int32_t>("particle code");
        particle.momentumMev = fields.array<float>("particle momentum", 4)[0];
        const std::string_view flags = fields.bytes("particle flags", 8);
        particle.isLong = flags[0] != 0;
        particle.velo = flags[2] != 0;
        particle.strange = flags[4] != 0;
        particle.fromBeauty = flags[6] != 0;
        for (const std::uint32_t id :
             fields.array<std::uint32_t>("particle hits", fields.one<std::uint32_t>("particle hit count"))) {
            // Truth may name hits of a module that was left out of the event.
            if (const auto found = placeOfId.find(id); found != placeOfId.end()) particle.hits.push_back(found->second);
        }
    }
}

} // namespace

Collision parseBinary(std::string_view bytes) {
    Fields file{bytes};
    file.bytes("name", file.one<std::uint32_t>("name length"));
    Fields fields{file.bytes("payload", file.one<std::uint32_t>("payload length"))};
    const auto modules = fields.one<std::int32_t>("number of modules");
    const auto hits = fields.one<std::int32_t>("number of hits");
    requireCount("number of modules", modules, Collision::kMaxModules);
    requireCount("number of hits", hits, Collision::kMaxHits);

    Collision collision;
    readModules(fields, collision, modules, hits);
    collision.ids = fields.array<std::uint32_t>("hit ID", hits);
    for (const auto& [name, values] : {std::pair{"x", &collision.x}, {"y", &collision.y}, {"z", &collision.z}}) {
        *values = fields.array<float>(name, hits);
        const auto bad = std::ranges::find_if(*values, [](float value) { return !std::isfinite(value); });
        if (bad != values->end())
            refuseField(name, fmt::format("is not finite ({}) for hit {}", *bad, bad - values->begin()));
    }
    std::unordered_map<std::uint32_t, std::uint32_t> placeOfId{collision.hits()};
    for (const std::uint32_t id : collision.ids) {
        if (!placeOfId.emplace(id, placeOfId.size()).second) refuseField("hit ID", fmt::format("has {} twice", id));
    }
    if (fields.left() != 0) readTruth(fields, collision, placeOfId);
    return collision;
}

} // namespace kiloloop::tracks
