#pragma once

#include "core/clock.h"
#include "core/host_memory.h"
#include "ranks/ranks.h"
#include "ranks/transport.h"

#include <deque>
#include <map>
#include <mutex>

namespace kiloloop::test {

/// Ranks that are threads of this process, on a network whose links can be delayed and cut.
class MemoryNetwork {
public:
    explicit MemoryNetwork(unsigned size) : m_links(size) {}

    std::shared_ptr<Transport> join(unsigned rank) { return std::make_shared<Member>(*this, rank); }
    /// In each direction between that rank and rank 0. What is sent over a cut link arrives once it is mended.
    void delay(unsigned rank, Duration delay) {
        locked([&] { m_links[rank].delay = delay; });
    }
    void cut(unsigned rank, bool cut) {
        locked([&] { m_links[rank].cut = cut; });
    }
    std::size_t bytesSentTo(unsigned rank) {
        const std::scoped_lock lock{m_mutex};
        return m_links[rank].bytesIn;
    }

private:
    struct Link {
        Duration delay{};
        bool cut = false;
        std::size_t bytesIn = 0;
    };
    /// From, to and tag.
    using Route = std::tuple<unsigned, unsigned, int>;

    class End final : public Sender, public Receiver {
    public:
        End(MemoryNetwork& network, Route route, std::size_t capacity)
            : m_network(network), m_route(route), m_memory(capacity) {}

        std::span<std::byte> buffer() noexcept override {
            const std::scoped_lock lock{m_network.m_mutex};
            return m_network.m_queues[m_route].size() < 32 ? std::span{m_memory} : std::span<std::byte>{};
        }
        void send(std::size_t bytes) noexcept override {
            const std::scoped_lock lock{m_network.m_mutex};
            m_network.m_links[std::get<1>(m_route)].bytesIn += bytes;
            m_network.m_queues[m_route].emplace_back(
                Clock::now() + link().delay, AlignedVector<std::byte>{m_memory.data(), m_memory.data() + bytes});
        }
        bool busy() noexcept override { return false; }

        std::span<const std::byte> poll() noexcept override {
            const std::scoped_lock lock{m_network.m_mutex};
            auto& queue = m_network.m_queues[m_route];
            if (queue.empty() || link().cut || queue.front().first > Clock::now()) return {};
            const AlignedVector<std::byte> message = std::move(queue.front().second);
            queue.pop_front();
            if (message.size() > m_memory.size()) return {};
            return {m_memory.begin(), std::ranges::copy(message, m_memory.begin()).out};
        }
        void stop() noexcept override {}

    private:
        Link& link() const { return m_network.m_links[std::max(std::get<0>(m_route), std::get<1>(m_route))]; }

        MemoryNetwork& m_network;
        Route m_route;
        AlignedVector<std::byte> m_memory;
    };

    class Member final : public Transport {
    public:
        Member(MemoryNetwork& network, unsigned rank) : m_network(network), m_rank(rank) {}

        unsigned rank() const noexcept override { return m_rank; }
        unsigned size() const noexcept override { return m_network.m_links.size(); }
        std::unique_ptr<Sender> sender(unsigned peer, int tag, std::size_t capacity) override {
            return std::make_unique<End>(m_network, Route{m_rank, peer, tag}, capacity);
        }
        std::unique_ptr<Receiver> receiver(unsigned peer, int tag, std::size_t capacity) override {
            return std::make_unique<End>(m_network, Route{peer, m_rank, tag}, capacity);
        }

    private:
        MemoryNetwork& m_network;
        unsigned m_rank;
    };

    void locked(const auto& change) {
        const std::scoped_lock lock{m_mutex};
        change();
    }

    std::mutex m_mutex;
    std::vector<Link> m_links;
    std::map<Route, std::deque<std::pair<Instant, AlignedVector<std::byte>>>> m_queues;
};

} // namespace kiloloop::test
