#pragma once

#include "tracks/phi_index.h"

namespace kiloloop::tracks {

/// What one sweep through the layers accepts. Lengths are millimetres.
struct SweepRules {
    /// A hit may miss a line by the root of `floor + reach^2 (scatter + steepScatter slope^2)`: steep tracks are slow.
    float floor, scatter, steepScatter;
    /// A miss costs its share of that. A seed pays this too, for each millimetre by which it misses the beam.
    float impactCost;
    /// The most that a seed which never grows may cost, and still be a track.
    float tripletCost;
    /// Above 0, a middle hit tries that many partners, however far round the beam; otherwise those at its own phi.
    int partners;
    Phi window;
    /// Whether a seed may step over a layer, or have two hits in one.
    bool irregular;
    /// Whether every layer is seeded before any track grows. That keeps a GPU's threads busy when few hits are left.
    bool seedsFirst;
};

/// What an irregular seed pays, and a candidate with only three hits when it bids against a proven track.
inline constexpr float kHandicap = 0.15F;

struct Match {
    std::uint32_t hit = kNone;
    float cost = 1;
};

/// Finds the free hits that lie on a line. It changes nothing.
class Matcher {
public:
    KILOLOOP_ANYWHERE Matcher(const PhiIndex& index, const SweepRules& rules) : m_index(index), m_rules(rules) {}

    KILOLOOP_ANYWHERE Match nearest(const Line& line, std::uint32_t layer) const {
        const float z = m_index.z(layer);
        const float scatter =
            m_rules.scatter + m_rules.steepScatter * (line.squaredSlope() < 1 ? line.squaredSlope() : 1);
        Match best;
        m_index.forEachWithin(layer, phiOf(line.xAt(z), line.yAt(z)), m_rules.window, [&](std::uint32_t hit) {
            const Hit at = m_index[hit];
            const float miss = line.squaredMiss(at);
            const float allowed = m_rules.floor + scatter * line.reach(at.z) * line.reach(at.z);
            if (miss < best.cost * allowed && at.owner == kNone && line.leadsTo(at)) best = {hit, miss / allowed};
        });
        return best;
    }

    /// For a hit of any layer but the first and the last.
    KILOLOOP_ANYWHERE Seed bestSeed(const Hit& middle, std::uint32_t layer) const {
        Seed best;
        const Phi phi = phiOf(middle.x, middle.y);
        // The plain form; then with a gap above or below; then with two hits in the middle layer.
        for (std::uint32_t form = 0; form < (m_rules.irregular ? 5U : 1U); ++form) {
            const std::uint32_t above = form == 1 ? layer + 2 : form == 3 ? layer : layer + 1;
            const std::uint32_t below = form == 2 ? layer - 2 : form == 4 ? layer : layer - 1;
            const float handicap = form == 0 ? 0 : form < 3 ? 2 * kHandicap : kHandicap;
            if (above >= m_index.layers() || below >= m_index.layers()) continue;
            int tried = 0;
            const auto tryPartner = [&](std::uint32_t first) {
                const Hit partner = m_index[first];
                if (partner.owner != kNone || !(partner.z > middle.z + kThinnestGap)) return true;
                if (!tooSteep(partner, middle)) improve(best, first, {partner, middle}, below, handicap);
                return ++tried < m_rules.partners;
            };
            if (m_rules.partners > 0) m_index.spreadFrom(above, phi, tryPartner);
            if (m_rules.partners == 0) m_index.forEachWithin(above, phi, m_rules.window, tryPartner);
        }
        return best;
    }

private:
    KILOLOOP_ANYWHERE void improve(Seed& best, std::uint32_t first, const Line& line, std::uint32_t below,
                                   float handicap) const {
        const float paid = handicap + m_rules.impactCost * line.impact();
        if (!(paid < best.cost)) return;
        const Match match = nearest(line, below);
        if (match.hit != kNone && paid + match.cost < best.cost) best = {first, match.hit, paid + match.cost};
    }

    const PhiIndex& m_index;
    const SweepRules& m_rules;
};

} // namespace kiloloop::tracks
