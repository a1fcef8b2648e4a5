#include "ranks/namespace_network.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <vector>

namespace kiloloop::test {
namespace {

/// In the calling thread's namespace.
bool bringUp(const char* name, const std::string& address, const char* mask) {
    const FileDescriptor control{socket(AF_INET, SOCK_DGRAM, 0)};
    ifreq request{};
    std::ranges::copy(std::string_view{name}, request.ifr_name);
    const auto set = [&](unsigned long what, const char* text) {
        const sockaddr_in value{.sin_family = AF_INET, .sin_addr = {inet_addr(text)}};
        std::memcpy(&request.ifr_addr, &value, sizeof value);
        return ioctl(control.get(), what, &request) == 0;
    };
    if (!set(SIOCSIFADDR, address.c_str()) || !set(SIOCSIFNETMASK, mask)) return false;
    request.ifr_flags = IFF_UP | IFF_RUNNING;
    return ioctl(control.get(), SIOCSIFFLAGS, &request) == 0;
}

} // namespace

std::string NamespaceNetwork::address(unsigned host) {
    return "10.77.0." + std::to_string(host + 1);
}

NamespaceNetwork::NamespaceNetwork(unsigned hosts) : m_hosts(hosts) {
    bool made = true;
    for (unsigned index = 0; index < hosts && made; ++index) {
        // A thread of its own, since a namespace is entered by thread.
        std::thread{[&, &host = m_hosts[index]] {
            made = unshare(CLONE_NEWNET) == 0;
            if (!made) return;
            host.space = FileDescriptor{open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC)};
            host.tunnel = FileDescriptor{open("/dev/net/tun", O_RDWR | O_CLOEXEC | O_NONBLOCK)};
            ifreq request{};
            std::ranges::copy(std::string_view{"wire"}, request.ifr_name);
            request.ifr_flags = IFF_TUN | IFF_NO_PI;
            made = ioctl(host.tunnel.get(), TUNSETIFF, &request) == 0 && bringUp("lo", "127.0.0.1", "255.0.0.0") &&
                   bringUp("wire", address(index), "255.255.255.0");
        }}.join();
    }
    if (made) m_thread = std::jthread{[this](const std::stop_token& stop) { route(stop); }};
}

void NamespaceNetwork::route(const std::stop_token& stop) {
    constexpr std::size_t kLastByteOfDestination = 19;
    std::vector<pollfd> tunnels;
    for (const Host& host : m_hosts) tunnels.push_back({host.tunnel.get(), POLLIN, 0});
    std::multimap<Instant, std::pair<const Host*, std::vector<std::uint8_t>>> travelling;
    while (!stop.stop_requested()) {
        const timespec patience{0, travelling.empty() ? 10'000'000 : 100'000};
        ppoll(tunnels.data(), tunnels.size(), &patience, nullptr);
        for (const Host& from : m_hosts) {
            std::array<std::uint8_t, 2048> packet{};
            for (ssize_t bytes = 0; (bytes = read(from.tunnel.get(), packet.data(), packet.size())) > 0;) {
                const std::size_t index = packet[kLastByteOfDestination] - 1U;
                if (packet[0] >> 4 != 4 || index >= m_hosts.size() || from.cut || m_hosts[index].cut) continue;
                travelling.emplace(Clock::now() + from.delay.load() + m_hosts[index].delay.load(),
                                   std::pair{&m_hosts[index], std::vector(packet.begin(), packet.begin() + bytes)});
            }
        }
        for (; !travelling.empty() && travelling.begin()->first <= Clock::now(); travelling.erase(travelling.begin())) {
            const auto& [to, packet] = travelling.begin()->second;
            std::ignore = write(to->tunnel.get(), packet.data(), packet.size());
        }
    }
}

} // namespace kiloloop::test
