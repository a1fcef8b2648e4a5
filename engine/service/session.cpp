#include "service/session.h"

#include "core/text.h"
#include "service/commands.h"
#include "service/socket/line_socket.h"
#include "service/socket/socket_path.h"
#include "service/status.h"

#include <future>

#include <poll.h>
#include <sys/socket.h>

namespace kiloloop {
namespace {

constexpr std::size_t kMaxAnswer = std::size_t{256} << 20;
/// For questions that an engine answers at once, unless it is frozen.
constexpr Duration kRequestTimeout = 5s;

/// From an engine in another process.
class Refusal final : public Error {
public:
    explicit Refusal(const Json& answer) : Error(textOf(fieldOf(answer, "error"))) {
        const auto* name = std::ranges::find(kErrorCodeNames, textOf(fieldOf(answer, "code")));
        if (name != kErrorCodeNames.end()) m_code = static_cast<ErrorCode>(name - kErrorCodeNames.begin());
    }
    ErrorCode code() const override { return m_code; }

private:
    ErrorCode m_code = ErrorCode::Failed;
};

class LocalSession final : public Session {
public:
    explicit LocalSession(Engine& engine) : m_engine(engine) {}

    Json ask(const Json& request) override { return runCommand(m_engine, request); }
    bool ownsEngine() const override { return true; }

private:
    Engine& m_engine;
};

class AttachedSession final : public Session {
public:
    explicit AttachedSession(std::string name) : m_name(std::move(name)), m_place(m_name) {}

    Json ask(const Json& request) override {
        const FileDescriptor connection{socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
        const timeval timeout{.tv_sec = kRequestTimeout / 1s};
        setsockopt(connection.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
        const sockaddr_un address = m_place.address();
        if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) refuseAbsent();
        sendLine(connection.get(), compactJson(request));
        const bool question = fieldOf(request, "command") == "status" || fieldOf(request, "command") == "events";
        const Instant deadline = question ? Clock::now() + kRequestTimeout : Instant::max();
        for (pollfd answer{.fd = connection.get(), .events = POLLIN}; poll(&answer, 1, 50) <= 0;) {
            if (m_hungUp || Clock::now() > deadline)
                throw EngineGone{fmt::format("The engine \"{}\" does not answer.", m_name)};
        }
        std::string line;
        if (LineReader{connection.get(), kMaxAnswer}.read(line) != LineReader::Outcome::Line) {
            throw EngineGone{fmt::format("The engine \"{}\" ended before it answered.", m_name)};
        }
        Json answer = Json::parse(line, nullptr, false);
        if (fieldOf(answer, "ok") != true) throw Refusal{answer};
        answer.erase("ok");
        return answer;
    }

    bool ownsEngine() const override { return false; }
    void hangUp() override { m_hungUp = true; }

private:
    [[noreturn]] void refuseAbsent() const {
        std::vector<std::string> others = m_place.engines();
        std::erase(others, m_name);
        throw EngineGone{fmt::format("No engine named \"{}\" is running.", printable(m_name)),
                         others.empty()
                             ? "Start one with 'kiloloop --no-gui FILE'."
                             : printable(fmt::format("Choose one with --name: {}.", fmt::join(others, ", ")))};
    }

    std::string m_name;
    SocketPath m_place;
    std::atomic<bool> m_hungUp{false};
};

} // namespace

Json askWithProgress(Session& session, const Json& request, const Progress& progress) {
    std::future<Json> answer = std::async(std::launch::async, [&] { return session.ask(request); });
    while (answer.wait_for(100ms) != std::future_status::ready) {
        try {
            for (const LoopSummary& loop : statusFromJson(session.ask({{"command", "status"}})).loops) {
                if (request["loop"] != loop.name || !loop.job) continue;
                if (progress.cancelled()) session.ask({{"command", "open"}, {"loop", loop.name}});
                progress.report(loop.job->fraction, loop.job->doing);
            }
        } catch (const EngineGone&) {
            if (progress.cancelled()) session.hangUp();
        } catch (const Cancelled&) { // NOLINT(bugprone-empty-catch): the answer says how it ended.
        }
    }
    return answer.get();
}

std::unique_ptr<Session> localSession(Engine& engine) {
    return std::make_unique<LocalSession>(engine);
}

std::unique_ptr<Session> attachedSession(const std::string& engineName) {
    return std::make_unique<AttachedSession>(engineName);
}

} // namespace kiloloop
