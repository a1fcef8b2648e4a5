#include "ranks/ranks.h"

#include "core/text.h"
#include "core/threads.h"

#include <unistd.h>

#include <algorithm>
#include <climits>

namespace kiloloop {

using namespace rank_protocol;

void dismissRanks(Transport& transport) {
    for (unsigned rank = 1; rank < transport.size(); ++rank)
        std::ignore = MessagePipe{transport, rank, kHeartbeatTag}.send(0, Packer::pack(Heartbeat{.quit = true}),
                                                                       [] { return true; });
}

Ranks::Ranks(std::shared_ptr<Transport> transport, EventLog& events) : m_transport(std::move(transport)) {
    for (unsigned rank = 1; m_transport && rank < m_transport->size(); ++rank)
        m_links.push_back(std::make_unique<RankLink>(*m_transport, rank, events));
    pollUntil([this] { return std::ranges::all_of(m_links, &RankLink::settled); }, RankLink::kSilence);
}

RankLink& Ranks::at(unsigned rank) const {
    if (rank - 1 < m_links.size()) return *m_links[rank - 1];
    const std::string cause = fmt::format("A sensor's 'rank' is {}, but ", rank);
    if (!m_transport && !builtWithMpi())
        throw SetupError{cause + "this kiloloop was built without MPI.", "Install Open MPI, and build it again."};
    throw SetupError{cause + (m_transport ? fmt::format("mpirun started only ranks 0 to {}.", m_links.size())
                                          : "this is the only process."),
                     fmt::format("Start at least {} with 'mpirun', or remove 'rank'.", rank + 1)};
}

std::vector<RankStatus> Ranks::status() const {
    if (!m_transport) return {};
    std::vector<RankStatus> all{{0, hostName(), getpid()}};
    for (const auto& link : m_links) all.push_back(link->status());
    return all;
}

std::string hostName() {
    std::array<char, HOST_NAME_MAX + 1> name{};
    gethostname(name.data(), name.size() - 1);
    return name.data();
}

} // namespace kiloloop
