#pragma once

#include "service/socket/engine_name.h"
#include "service/socket/line_socket.h"
#include "service/socket/request_timing.h"

#include <atomic>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <thread>

namespace kiloloop {

/// Answers JSON lines on a socket that only this user can reach. Each client has a thread, so none can hold up another.
class Server {
public:
    static constexpr std::size_t kMaxRequest = std::size_t{1} << 20;
    static constexpr std::size_t kMaxClients = 128;
    using Answerer = std::function<std::string(std::string_view line, const RequestTiming& timing)>;

    Server(const EngineName& name, Answerer answer);
    ~Server();

private:
    struct Client {
        FileDescriptor socket;
        /// `Instant::max()` while its request is being carried out.
        std::atomic<Instant> idleSince{Clock::now()};
        /// When its unread bytes were first seen. Under `m_mutex`.
        std::optional<Instant> unreadSince;
        std::atomic<bool> gone{false};
        std::jthread thread;
    };

    void admitClients(const std::stop_token& stop);
    /// With `m_mutex` held. False if nobody was waiting.
    bool admitOne();
    void makeRoom();
    void stampUnread();
    /// Takes the client's next bytes, and says by when they had been sent.
    Instant receive(Client& client, LineReader& reader);
    void serve(Client& client);

    Path m_file;
    Answerer m_answer;
    FileDescriptor m_listener;
    /// Held while clients are admitted and while bytes leave a socket, so that `stampUnread` misses none.
    std::mutex m_mutex;
    bool m_closing = false;
    std::list<Client> m_clients;
    std::jthread m_acceptor;
};

} // namespace kiloloop
