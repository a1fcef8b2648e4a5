#pragma once

#include "ranks/rank_link.h"

namespace kiloloop {

/// Rank 0's links with all the others. With one process there are none.
class Ranks {
public:
    static constexpr unsigned kMaxRank = 1023;

    Ranks() = default;
    /// `transport` may be null. It waits briefly until each link has settled.
    Ranks(std::shared_ptr<Transport> transport, EventLog& events);

    /// Throws, with the reason, if there is no such rank.
    RankLink& at(unsigned rank) const;
    /// With rank 0 first; empty for one process.
    std::vector<RankStatus> status() const;

private:
    std::shared_ptr<Transport> m_transport;
    std::vector<std::unique_ptr<RankLink>> m_links;
};

/// Tells the other ranks to end. It is for rank 0, once it has no link left.
void dismissRanks(Transport& transport);

std::string hostName();

} // namespace kiloloop
