#include "service/socket/line_socket.h"
#include "support/connection.h"
#include "support/site.h"
#include "support/suite.h"

#include <csignal>
#include <future>

namespace kiloloop::test {

class OpeningTest : public QObject {
    Q_OBJECT

    static constexpr const char* kClose = R"({"command":"close","loop":"main"})";
    static constexpr const char* kOpen = R"({"command":"open"})";

    static std::string plainLoop(Site& site, std::string_view more = {}) {
        site.writeImage("cm.fits", {2, 2}, Values{1, 0, 0, 1});
        return mainLoop("control", "matrix = 'cm.fits'\nstroke = 1\nstale_seconds = 100\n" + std::string{more});
    }

    static std::string offload(const std::string& name, const std::string& input, const std::string& more = {}) {
        return "[[loop]]\nkind = 'control'\noutput = '" + name + "'\ninput = '" + input +
               "'\nmatrix = 'cm.fits'\nstroke = 1\nstale_seconds = 100\ndevices = 'cpu'\n" + more + '\n';
    }

private slots:
    void initTestCase_data() { addPlacements(); }

    void openAndZeroAnswerWhileABandedCameraSendsShortFrames() {
        Site site;
        site.writeImage("wide.fits", {8, 2}, Values(16, 1));
        StreamWriter& camera = site.create("in", {2, 1}, PixelType::F32, 4);
        site.start(mainLoop("control", "matrix = 'wide.fits'\nstroke = 1\nbands = 4"));
        auto asking = std::async(std::launch::async, [&] {
            await([&] { return site.status()["rejected"].toInt() > 2; }, "short frames");
            site.ask("zero");
            site.ask("open");
        });
        await(
            [&] {
                camera.stream().header().cnt1 = 3;
                for (int band = 0; band < 3; ++band, std::this_thread::sleep_for(1ms))
                    camera.publish<float>(Values{0.01F, 0.01F});
                return asking.wait_for(0s) == std::future_status::ready;
            },
            "the answers");
        asking.get();
        QCOMPARE(site.count("out"), 1U);
    }

    void aCloseThatWasSentFirstNeverOutlastsAnOpen() {
        Site site;
        site.create("in", {2});
        site.launch(plainLoop(site));
        const auto engine = static_cast<pid_t>(site.process().processId());
        const FileDescriptor oldCloser = connectToEngine();
        const FileDescriptor oldOpener = connectToEngine();
        for (unsigned round = 0; round < 24; ++round) {
            kill(engine, SIGSTOP);
            const FileDescriptor newCloser = connectToEngine();
            const FileDescriptor newOpener = connectToEngine();
            const FileDescriptor& closer = (round & 1) != 0 ? oldCloser : newCloser;
            const FileDescriptor& opener = (round & 2) != 0 ? oldOpener : newOpener;
            sendLine(closer.get(), kClose);
            sendLine(opener.get(), kOpen);
            kill(engine, SIGCONT);
            answerOn(opener);
            answerOn(closer);
            QCOMPARE(site.status()["closed"], false);
        }
        sendLine(oldCloser.get(), kClose);
        VERIFY_CONTAINS(answerOn(oldCloser), R"("ok":true)");
        sendLine(oldOpener.get(), std::string{kOpen} + '\n' + kClose);
        VERIFY_CONTAINS(answerOn(oldOpener, 2), R"("ok":true)");
        QCOMPARE(site.status()["closed"], true);
        QCOMPARE(site.run({"ctl", "open"}).status, 0);
        QCOMPARE(site.status()["closed"], false);
    }

    void aLoopOpensWithTheOneThatItFollows() {
        Site site;
        site.create("in", {2});
        site.start(plainLoop(site) + offload("tilt", "main_applied") + offload("focus", "in", "follows = 'tilt'") +
                   offload("free", "main_applied", "follows = 'none'"));
        const auto closeAll = [&] {
            for (const char* loop : {"main", "tilt", "focus", "free"}) site.ask("close", {{"loop", loop}});
        };
        VERIFY_REFUSED(site.ask("close", {{"loop", "tilt"}, {"force", true}}), "follows loop \"main\", which is open");
        closeAll();
        site.ask("open");
        for (const char* loop : {"tilt", "focus"})
            VERIFY_CONTAINS(site.status(loop)["opened_because"].toString(), "follows");
        QCOMPARE(site.status("free")["closed"], true);

        closeAll();
        for (unsigned frame = 0; frame < Interlocks::kRejectedFrames; ++frame) site.step(Values{NAN, 0});
        await([&] { return site.status("tilt")["closed"] == false; }, "the offload to open");
        site.ask("open", {{"loop", QJsonValue::Null}});
        QCOMPARE(site.status("free")["closed"], false);
        VERIFY_REFUSED(site.set({{"follows", "mian"}}), "no such control loop");
        VERIFY_REFUSED(site.set({{"follows", "main"}}), "follow itself");
    }

    void whoeverAddsALoopHearsThatItCreatedItsMirror() {
        Site site;
        site.create("in", {2});
        site.launch("");
        site.writeText("more.toml", plainLoop(site));
        const Outcome adding = site.run({"ctl", "add", "more.toml"});
        QCOMPARE(adding.status, 0);
        VERIFY_CONTAINS(adding.errors, "the loop has created it");
    }
};

[[maybe_unused]] const bool kOpening = registerSuite<OpeningTest>("opening", Runs::AlsoOnGpu);

} // namespace kiloloop::test

#include "opening_test.moc"
