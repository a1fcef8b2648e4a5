#include "service/socket/server.h"

#include "core/error.h"
#include "core/text.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>

namespace kiloloop {
namespace {

constexpr timeval kReaderTimeout{.tv_sec = 2};

bool hasUnreadBytes(const FileDescriptor& socket) {
    int bytes = 0;
    return ioctl(socket.get(), FIONREAD, &bytes) == 0 && bytes > 0;
}

} // namespace

Server::Server(const EngineName& name, Answerer answer)
    : m_file(name.place().socketFile()), m_answer(std::move(answer)),
      m_listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
    unlink(m_file.c_str()); // We have the name, so any socket there is a dead engine's.
    const sockaddr_un address = name.place().address();
    // Linux gives the file the socket's mode, so it is never open to others.
    if (fchmod(m_listener.get(), 0600) != 0 ||
        bind(m_listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
        listen(m_listener.get(), SOMAXCONN) != 0) {
        throw SetupError{fmt::format("Cannot listen on {}: {}.", m_file.string(), systemMessage(errno))};
    }
    m_acceptor = std::jthread{[this](const std::stop_token& stop) { admitClients(stop); }};
}

Server::~Server() {
    unlink(m_file.c_str());
    m_acceptor = {};
    const std::scoped_lock lock{m_mutex};
    m_closing = true;
    for (const Client& client : m_clients)
        shutdown(client.socket.get(), SHUT_RD); // An answer on its way still arrives.
}

void Server::admitClients(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
        pollfd waiting{.fd = m_listener.get(), .events = POLLIN};
        poll(&waiting, 1, 50);
        std::unique_lock lock{m_mutex};
        m_clients.remove_if([](const Client& client) { return client.gone.load(); });
        const bool outOfDescriptors = !admitOne() && errno != EAGAIN;
        lock.unlock();
        if (outOfDescriptors) std::this_thread::sleep_for(10ms);
    }
}

bool Server::admitOne() {
    FileDescriptor socket{accept4(m_listener.get(), nullptr, nullptr, SOCK_CLOEXEC)};
    if (!socket) return false;
    if (m_clients.size() >= kMaxClients) makeRoom();
    setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &kReaderTimeout, sizeof kReaderTimeout);
    Client& client = m_clients.emplace_back();
    client.socket = std::move(socket);
    try {
        client.thread = std::jthread{[this, &client] { serve(client); }};
    } catch (const std::system_error&) {
        client.gone = true;
    }
    return true;
}

// The one that has been silent longest goes, so that idle clients can never lock an operator out.
void Server::makeRoom() {
    const auto idlest =
        std::ranges::min_element(m_clients, {}, [](const Client& client) { return client.idleSince.load(); });
    if (idlest->idleSince.exchange(Instant::max()) != Instant::max()) shutdown(idlest->socket.get(), SHUT_RDWR);
}

void Server::stampUnread() {
    const std::scoped_lock lock{m_mutex};
    if (m_closing) return;
    for (std::size_t admitted = 0; admitted < kMaxClients && admitOne();) ++admitted;
    for (Client& client : m_clients) {
        if (!client.unreadSince && hasUnreadBytes(client.socket)) client.unreadSince = Clock::now();
    }
}

Instant Server::receive(Client& client, LineReader& reader) {
    for (pollfd waiting{.fd = client.socket.get(), .events = POLLIN}; poll(&waiting, 1, -1) <= 0;) {
    }
    const std::scoped_lock lock{m_mutex};
    reader.receive();
    const Instant sentBy = client.unreadSince.value_or(Clock::now());
    if (!hasUnreadBytes(client.socket)) client.unreadSince.reset();
    return sentBy;
}

void Server::serve(Client& client) {
    LineReader reader{client.socket.get(), kMaxRequest};
    std::string line;
    LineReader::Outcome outcome{};
    bool opened = false;
    RequestTiming timing{.stampUnread = [&] {
        opened = true;
        stampUnread();
    }};
    for (;;) {
        while (reader.needsBytes()) timing.askedAt = receive(client, reader);
        if (outcome = reader.read(line); outcome != LineReader::Outcome::Line) break;
        client.idleSince = Instant::max();
        std::string answer = m_answer(line, timing);
        client.idleSince = Clock::now();
        // What this client sent after its own `open` is later than that, however early it arrived.
        if (std::exchange(opened, false)) {
            const std::scoped_lock lock{m_mutex};
            client.unreadSince.reset();
            timing.askedAt = Clock::now();
        }
        if (!sendLine(client.socket.get(), std::move(answer))) break;
    }
    if (outcome == LineReader::Outcome::TooLong) {
        sendLine(client.socket.get(),
                 R"({"ok":false,"error":"The request is past the limit of 1 MiB.","code":"invalid"})");
    }
    shutdown(client.socket.get(), SHUT_RDWR);
    client.gone = true;
}

} // namespace kiloloop
