#include "core/random.h"
#include "service/commands.h"
#include "service/socket/line_socket.h"
#include "service/socket/server.h"
#include "service/status.h"
#include "support/connection.h"
#include "support/site.h"
#include "support/suite.h"

#include <sys/socket.h>

namespace kiloloop::test {

class SocketTest : public QObject {
    Q_OBJECT

    struct Served {
        Site site;
        Engine& engine = site.engine();
        EngineName name{"default"};
        Server server{name, [this](std::string_view line, const RequestTiming& timing) {
                          return answerLine(engine, line, timing);
                      }};
    };

private slots:
    void onlyItsUserCanReachItAndItsNameIsTakenOnce() {
        const Served served;
        using std::filesystem::perms;
        QCOMPARE(std::filesystem::status(served.name.place().socketFile()).permissions() &
                     (perms::group_all | perms::others_all),
                 perms::none);
        VERIFY_REFUSED(EngineName{"default"}, "already running");
        VERIFY_REFUSED(attachedSession("other")->ask({}), "--name: default");
    }

    void malformedRequestsAreAnsweredAndTheConnectionGoesOn() {
        const Served served;
        const FileDescriptor client = connectToEngine();
        for (const char* request : {"", "hello", "[1]", "{}", R"({"command":7})", R"({"command":"stop"})",
                                    R"({"command":"set","loop":"x"})", "\xff\xfe"}) {
            VERIFY_CONTAINS(askOn(client, request), R"("ok":false)");
        }
        VERIFY_CONTAINS(askOn(client, "{\"command\": \"status\"}\r"), R"("ok":true)");
        VERIFY_CONTAINS(askOn(client, std::string(Server::kMaxRequest + 1, ' ')), "1 MiB");
    }

    void silentAndDeafClientsHoldUpNoOther() {
        const Served served;
        const FileDescriptor deaf = connectToEngine();
        std::string flood;
        for (int i = 0; i < 5000; ++i) flood += "{\"command\":\"status\"}\n";
        send(deaf.get(), flood.data(), flood.size(), MSG_DONTWAIT);
        std::vector<FileDescriptor> silent;
        while (silent.size() < 2 * Server::kMaxClients)
            send(silent.emplace_back(connectToEngine()).get(), "{\"comm", 6, MSG_NOSIGNAL);
        QVERIFY(attachedSession("default")->ask({{"command", "status"}}).contains("loops"));
    }

    void deepNestingAndHugeNumbersAreRefused() {
        Site site;
        const std::string deep = R"({"command":)" + std::string(400'000, '[') + std::string(400'000, ']') + '}';
        VERIFY_CONTAINS(qt(answerLine(site.engine(), deep)), "nested more than");
        VERIFY_CONTAINS(qt(answerLine(site.engine(), R"({"command":"events","since":1e999})")), "too large");
    }

    void statusSurvivesTheSocket() {
        Site site;
        site.writeImage("cm.fits", {1}, Values{1});
        site.start("[simulator]\n[[loop]]\nname = 'a'\nkind = 'control'\ninput = 'in'\noutput = 'out'\nmatrix = "
                   "'cm.fits'\nstroke = 1");
        const Json sent = runCommand(site.engine(), {{"command", "status"}});
        const EngineStatus status = statusFromJson(parseJson(compactJson(sent)));
        QCOMPARE(status.loops.at(0).state, LoopState::Waiting);
        QCOMPARE(qt(compactJson(toJson(status))), qt(compactJson(sent)));
    }

    void mangledRequestsAlwaysGetAnAnswer() {
        Site site;
        site.writeImage("cm.fits", {1}, Values{1});
        site.start(
            "[[loop]]\nname = 'a'\nkind = 'control'\ninput = 'in'\noutput = 'out'\nmatrix = 'cm.fits'\nstroke = 1");
        const std::string valid =
            R"({"command":"set","loop":"a","values":{"gain":0.5,"limit":[-1,1],"active_modes":1,"normalize":true}})";
        for (std::uint64_t trial = 0; trial < 3000; ++trial) {
            std::string request = valid;
            request[randomBits(trial) % request.size()] = valid[(randomBits(trial) >> 32) % valid.size()];
            VERIFY_CONTAINS(qt(answerLine(site.engine(), request)), R"("ok":)");
        }
    }
};

[[maybe_unused]] const bool kSocket = registerSuite<SocketTest>("socket");

} // namespace kiloloop::test

#include "socket_test.moc"
