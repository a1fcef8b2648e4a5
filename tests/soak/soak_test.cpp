#include "core/random.h"
#include "core/text.h"
#include "image/fits.h"
#include "soak/usage.h"
#include "stream/stream_images.h"
#include "support/site.h"
#include "support/suite.h"

#include <csignal>
#include <fstream>

namespace kiloloop::test {

/// The simulator, an engine with a closed loop and a recording, and a console, each in a process of its own, under
/// random faults. scripts/soak runs it for longer.
class SoakTest : public QObject {
    Q_OBJECT

    static constexpr float kStroke = 1.5;

    /// Looks at every command in the loop's ring, and at the mirror itself.
    void watchCommands(const std::stop_token& stop) {
        const auto check = [this](std::span<const float> command) {
            ++m_commands;
            m_wrongCommands +=
                std::ranges::all_of(command, [](float value) { return std::abs(value) <= kStroke; }) ? 0 : 1;
        };
        while (!stop.stop_requested()) {
            refusalOf([&] {
                const Stream ring{m_site->streams(), "main_out", Stream::Access::Look};
                RingFollower follower{ring, RingFollower::From::Oldest};
                for (; !stop.stop_requested() && !ring.stale(); std::this_thread::sleep_for(5ms)) {
                    follower.catchUp([&](const FollowedFrame& frame) {
                        check(
                            {reinterpret_cast<const float*>(frame.pixels.data()), frame.pixels.size() / sizeof(float)});
                    });
                    refusalOf([&] { check(m_site->read("mirror")); });
                }
            });
            std::this_thread::sleep_for(5ms);
        }
    }

    static void replace(std::unique_ptr<QProcess>& process, const std::function<std::unique_ptr<QProcess>()>& start) {
        if (process && process->waitForFinished(0))
            throw Error{"A process ended by itself: " + process->readAllStandardError().right(2000).toStdString()};
        if (process) process->kill();
        if (process) process->waitForFinished();
        process = start();
    }

    void restartCamera() {
        replace(m_camera, [this] { return m_site->spawn({"--no-gui", "--name", "camera", "camera.toml"}); });
    }
    void restartConsole() {
        replace(m_console, [this] { return m_site->spawn({"attach", "--size", "1366x768"}); });
    }

    void calibrate() {
        Site& site = *m_site;
        QFETCH_GLOBAL(const QByteArray, placement);
        site.writeText("camera.toml", "[simulator]\nsensor = 'camera'\nrate_hz = 500\nturbulence = 0.5");
        restartCamera();
        site.launch("[[loop]]\nname = 'wfs'\nkind = 'slopes'\ninput = 'camera'\noutput = 'slopes'\ngrid = 10\npitch = "
                    "8\nthreshold = 109\n" +
                    placement.toStdString());
        site.awaitState("running", "", "wfs");
        QCOMPARE(site.run({"measure", "--mirror", "mirror", "--sensor", "slopes", "--amplitude", "0.2", "--frames", "1",
                           "--out", "response.fits"})
                     .status,
                 0);
        QCOMPARE(site.run({"invert", "response.fits", "--out", "."}).status, 0);
        Image spoilt = readImage(site.file("matrix.fits"));
        spoilt.values[99] = NAN;
        writeFits(site.file("spoilt.fits"), spoilt, Overwrite::Refuse);
        const QString loop =
            qt(mainLoop("control", fmt::format("matrix = 'matrix.fits'\nmodes = 'modes.fits'\nstroke = {}", kStroke)));
        site.ask(
            "add",
            {{"file",
              qt(site.writeText("main.toml",
                                QString{loop}.replace("'in'", "'slopes'").replace("'out'", "'mirror'").toStdString())
                     .string())}});
    }

    void damageStream(std::uint64_t choice) {
        constexpr std::array kStreams{"camera", "slopes", "mirror", "main_out", "main_timing", "wfs_out"};
        const Path file = m_site->streams().fileOf(kStreams[choice % kStreams.size()]);
        std::error_code alreadyGone;
        if (choice / kStreams.size() % 2 == 0) {
            std::filesystem::resize_file(file, 0, alreadyGone);
            std::this_thread::sleep_for(100ms);
        }
        // The engine never replaces a damaged output, so that takes the operator.
        if (choice / kStreams.size() % 2 != 0 || file.stem() == "slopes.im") std::filesystem::remove(file, alreadyGone);
    }

    void fillDisk() {
        if (!qEnvironmentVariableIsSet("KILOLOOP_SOAK_DISK")) return; // Only ever one of our own.
        std::ofstream filler{m_disk / "filler"};
        while (filler << std::string(65536, 'x') << std::flush) {
        }
        await([this] { return !m_site->status()["recording"].toObject()["failure"].toString().isEmpty(); },
              "the recording to end");
        for (const auto& entry : std::filesystem::directory_iterator{m_disk}) {
            if (entry.path().extension() == ".fits") readImage(entry.path());
        }
    }

    void strike(std::uint64_t bits) {
        switch (bits % 8) {
        case 0: return restartCamera();
        case 1: return restartConsole();
        case 2: return m_site->set({{"matrix", "matrix.fits"}, {"modes", "modes.fits"}});
        case 3:
            VERIFY_REFUSED(m_site->set({{"matrix", (bits & 8) != 0 ? "spoilt.fits" : "modes.fits"}}), "'matrix'");
            return;
        case 4: return fillDisk();
        default: return damageStream(bits / 8);
        }
    }

    void recover() {
        Site& site = *m_site;
        const auto drives = [&] {
            site.ask("close");
            const qint64 frames = site.status()["frames"].toInteger();
            std::this_thread::sleep_for(300ms);
            if (!site.status()["closed"].toBool() || site.status()["frames"].toInteger() == frames)
                throw Error{fmt::format("{}", fmt::join(site.statusLines(), " "))};
            site.ask("record", {{"folder", "off"}});
            for (const auto& entry : std::filesystem::directory_iterator{m_disk}) std::filesystem::remove_all(entry);
            site.ask("record", {{"folder", qt(m_disk.string())}});
        };
        QString why;
        if (!pollUntil([&] { return (why = refusalOf(drives)).isEmpty(); }, kTimeout, 50ms))
            throw Error{"No recovery: " + why.toStdString()};
    }

    /// With the camera frozen: for each loop, its input's count less the frames that it has processed, missed or
    /// rejected.
    std::array<qint64, 2> unaccounted() {
        const auto pid = static_cast<pid_t>(m_camera->processId());
        const auto look = [this] {
            const auto left = [this](const char* loop, const char* input) {
                const QJsonObject status = m_site->status(loop);
                return static_cast<qint64>(m_site->count(input)) - status["frames"].toInteger() -
                       status["missed"].toInteger() - status["rejected"].toInteger();
            };
            std::this_thread::sleep_for(60ms);
            return std::array{left("wfs", "camera"), left("main", "slopes")};
        };
        kill(pid, SIGSTOP);
        // Frozen in mid-frame, it would hide its last frames from the loop.
        while (look(), Stream(m_site->streams(), "camera", Stream::Access::Look).beingWritten()) {
            kill(pid, SIGCONT);
            std::this_thread::sleep_for(3ms);
            kill(pid, SIGSTOP);
        }
        const std::array<qint64, 2> counts = look();
        kill(pid, SIGCONT);
        return counts;
    }

    std::unique_ptr<Site> m_site;
    std::unique_ptr<QProcess> m_camera;
    std::unique_ptr<QProcess> m_console;
    Path m_disk;
    std::atomic<std::size_t> m_commands{0};
    std::atomic<std::size_t> m_wrongCommands{0};

private slots:
    void initTestCase_data() { addPlainPlacement(); }

    void init() {
#ifdef KILOLOOP_SANITIZED
        QSKIP("A sanitizer's own memory grows, and the simulator cannot keep its rate under one.");
#endif
        m_site = std::make_unique<Site>();
    }

    void cleanup() {
        for (QProcess* process : {m_console.get(), m_camera.get()}) {
            if (process != nullptr) process->kill();
            if (process != nullptr) process->waitForFinished();
        }
        m_site.reset();
    }

    void aClosedLoopOutlastsRandomFaults() {
        Site& site = *m_site;
        qputenv("QT_QPA_PLATFORM", "offscreen");
        qputenv("XDG_CONFIG_HOME", site.file().c_str());
        m_disk = qEnvironmentVariable("KILOLOOP_SOAK_DISK", qt(site.file("disk").string())).toStdString();
        makeFolder(m_disk);
        calibrate();
        restartConsole();
        recover();
        std::jthread watcher{[this](const std::stop_token& stop) { watchCommands(stop); }};
        std::vector<Usage> usage;
        const Instant end = Clock::now() + qEnvironmentVariableIntValue("KILOLOOP_SOAK_SECONDS") * 1s;
        for (std::uint64_t draw = randomSequence(qEnvironmentVariableIntValue("KILOLOOP_SOAK_SEED"));
             usage.size() < 15 || Clock::now() < end; ++draw) {
            strike(randomBits(draw));
            recover();
            const std::array<qint64, 2> before = unaccounted();
            std::this_thread::sleep_for(100ms);
            QCOMPARE(unaccounted(), before);
            usage.push_back(usageOf(site.process().processId()));
            site.process().waitForFinished(0);
            site.process().readAllStandardError();
            if (QTest::currentTestFailed()) return;
        }
        const auto third = std::ssize(usage) / 3;
        const auto growth = [&](auto field) {
            return std::ranges::min(std::span{usage}.last(third), {}, field).*field -
                   std::ranges::max(std::span{usage}.first(third), {}, field).*field;
        };
        qInfo("%zu faults; %zu commands checked; memory from %.0f to %.0f KiB; descriptors from %td to %td.",
              usage.size(), m_commands.load(), usage[third].kibibytes, usage.back().kibibytes, usage[third].descriptors,
              usage.back().descriptors);
        QVERIFY(m_commands > 1000);
        QCOMPARE(m_wrongCommands.load(), 0U);
        VERIFY_BELOW(growth(&Usage::kibibytes), 8192);
        VERIFY_BELOW(growth(&Usage::descriptors), 2);

        site.ask("save", {{"file", "night.toml"}});
        site.process().kill();
        site.process().waitForFinished();
        site.launch(readFile(site.file("night.toml"), 1 << 20));
        QCOMPARE(site.status()["closed"], false);
        recover();
    }
};

[[maybe_unused]] const bool kSoak = registerSuite<SoakTest>("soak", Runs::AlsoOnGpu);

} // namespace kiloloop::test

#include "soak_test.moc"
