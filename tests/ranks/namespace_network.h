#pragma once

#include "core/clock.h"
#include "core/file_descriptor.h"

#include <atomic>
#include <deque>
#include <string>

namespace kiloloop::test {

/// Hosts that are network namespaces of this process. Each has one tunnel device, and a thread here carries their
/// packets, so it can delay and drop them whatever the kernel was built with.
class NamespaceNetwork {
public:
    explicit NamespaceNetwork(unsigned hosts);

    /// False without the privilege.
    bool made() const { return m_thread.joinable(); }
    static std::string address(unsigned host);
    int namespaceOf(unsigned host) const { return m_hosts[host].space.get(); }

    /// Of the packets from and to that host.
    void delay(unsigned host, Duration delay) { m_hosts[host].delay = delay; }
    void cut(unsigned host, bool cut) { m_hosts[host].cut = cut; }

private:
    struct Host {
        FileDescriptor space;
        FileDescriptor tunnel;
        std::atomic<Duration> delay{};
        std::atomic<bool> cut{false};
    };

    void route(const std::stop_token& stop);

    std::deque<Host> m_hosts;
    std::jthread m_thread;
};

} // namespace kiloloop::test
