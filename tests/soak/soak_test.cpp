#include "core/random.h"
#include "core/text.h"
#include "image/fits.h"
#include "soak/command_watcher.h"
#include "soak/usage.h"
#include "stream/stream_images.h"
#include "support/site.h"
#include "support/suite.h"

#include <csignal>
#include <fstream>

namespace kiloloop::test {

/// The simulator, an engine and a console, each in a process of its own, under random faults. The engine has a mirror
/// with channels, and a loop that tunes itself and is recorded. One of its two sensors is the upper half of the camera,
/// and the other is the slopes that a second loop makes of the lower half. scripts/soak runs it for longer.
class SoakTest : public QObject {
    Q_OBJECT

    static constexpr float kStroke = 1.5;
    static constexpr float kMaxStep = 0.3F;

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
        await([&] { return site.streams().has("mirror"); }, "the simulator");
        const std::string half = "grid = [10, 5]\npitch = 8\nthreshold = 109\n";
        site.launch(fmt::format(
            "[[loop]]\nname = 'dm'\nkind = 'mirror'\nchannels = ['flat', 'channel']\noutput = 'mirror'\nshape = [11, "
            "11]\nstroke = {0}\n"
            "[[loop]]\nname = 'wfs'\nkind = 'slopes'\ninput = 'camera'\noutput = 'slopes'\norigin = [0, 40]\n{2}{3}\n"
            "[[loop]]\nname = 'main'\nkind = 'control'\noutput = 'channel'\nstroke = {0}\nmax_step = "
            "{1}\nstale_seconds = 1.5\n{3}\n"
            "[[loop.sensor]]\ninput = 'camera'\n{2}[[loop.sensor]]\ninput = 'slopes'\n",
            kStroke, kMaxStep, half, placement.toStdString()));
        site.awaitState("running");
        weather({{"turbulence", 0}});
        const Outcome calibrated = site.run({"calibrate", "main", "--amplitude", "0.2", "--out", "cal"});
        if (calibrated.status != 0) throw Error{calibrated.errors.toStdString()};
        weather({{"turbulence", 0.5}});
        site.set({{"tuning", "predict"}});
        Image spoilt = readImage(site.file("cal/matrix.fits"));
        spoilt.values[99] = NAN;
        writeFits(site.file("spoilt.fits"), spoilt, Overwrite::Refuse);
    }

    static void weather(const Json& values) {
        attachedSession("camera")->ask({{"command", "set"}, {"loop", "simulator"}, {"values", values}});
    }

    void damageStream(std::uint64_t choice) {
        constexpr std::array kStreams{"camera", "slopes", "mirror", "channel", "main_out", "main_timing", "wfs_out"};
        const Path file = m_site->streams().fileOf(kStreams[choice % kStreams.size()]);
        m_watcher->excuseSteps(file.stem() == "channel.im");
        std::error_code alreadyGone;
        const bool truncates = choice / kStreams.size() % 2 == 0;
        if (truncates) {
            std::filesystem::resize_file(file, 0, alreadyGone);
            std::this_thread::sleep_for(100ms);
        }
        // The engine never replaces a damaged output, and only a mirror makes its channels, so those take the operator.
        if (!truncates || file.stem() == "slopes.im" || file.stem() == "channel.im")
            std::filesystem::remove(file, alreadyGone);
        if (file.stem() != "channel.im") return;
        m_site->ask("stop", {{"loop", "dm"}});
        m_site->ask("start", {{"loop", "dm"}});
    }

    void awaitOpening(const char* reason) {
        await([this] { return !m_site->status()["closed"].toBool(); }, fmt::format("an opening for {}", reason));
        VERIFY_CONTAINS(m_site->status()["opened_because"].toString(), reason);
    }

    void loseStar() {
        weather({{"light", 0}});
        awaitOpening("flux");
        const Values held = m_site->read("channel");
        VERIFY_REFUSED(m_site->ask("close"), "dark");
        QCOMPARE(m_site->read("channel"), held);
        weather({{"light", 1}});
    }

    /// Stops the simulator between two frames, and lets `act` have its camera's stream.
    void withCameraStopped(const std::function<void(StreamWriter&)>& act) {
        const auto pid = static_cast<pid_t>(m_camera->processId());
        StreamWriter camera{m_site->streams(), "camera"};
        for (bool midFrame = true; midFrame; midFrame = camera.stream().beingWritten()) {
            kill(pid, SIGCONT);
            std::this_thread::sleep_for(3ms);
            kill(pid, SIGSTOP);
            std::this_thread::sleep_for(60ms);
        }
        act(camera);
        kill(pid, SIGCONT);
    }

    void spoilFrames(std::uint64_t choice) {
        withCameraStopped([&](StreamWriter& camera) {
            Values frame = m_site->read("camera");
            if (choice % 3 == 0) return awaitOpening("stopped coming");
            if (choice % 3 == 1) frame[choice / 3 % frame.size()] = 65535;
            // A hot pixel comes once, and a frozen picture again and again.
            for (int sent = 0; sent < (choice % 3 == 1 ? 1 : 100); ++sent, std::this_thread::sleep_for(2ms))
                camera.publish<float>(frame);
            if (choice % 3 == 2) awaitOpening("stopped changing");
        });
    }

    void mistype(std::uint64_t choice) {
        const std::array<std::tuple<const char*, QJsonValue, const char*>, 6> mistakes{
            {{"matrix", "spoilt.fits", "'matrix'"},
             {"matrix", "cal/modes.fits", "'matrix'"},
             {"gain", 30, "'max_gain'"},
             {"gain", -0.3, "its sign"},
             {"camera.alpha", 1000, "'alpha'"},
             {"offset", 1.4, "'offset'"}}};
        const auto& [key, value, reason] = mistakes[choice % mistakes.size()];
        const QJsonObject values{{key, value}};
        VERIFY_REFUSED(m_site->set(values), reason);
    }

    void writeToMirror(bool ownChannel) {
        m_watcher->excuseSteps(ownChannel);
        StreamWriter other{m_site->streams(), ownChannel ? "channel" : "flat"};
        other.publish<float>(Values(121, ownChannel ? 0 : NAN));
        if (ownChannel) return;
        std::this_thread::sleep_for(50ms);
        other.publish<float>(Values(121, 0));
    }

    void diverge() {
        m_site->ask("set", {{"values", QJsonObject{{"tuning", "off"}, {"gain", -0.5}}}, {"force", true}});
        awaitOpening("");
        m_site->set({{"tuning", "predict"}, {"gain", 0.3}});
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
        constexpr unsigned kKinds = 13;
        const std::uint64_t choice = bits / kKinds;
        switch (bits % kKinds) {
        case 0: return restartCamera();
        case 1: return restartConsole();
        case 2: return m_site->set({{"matrix", "cal/matrix.fits"}, {"modes", "cal/modes.fits"}});
        case 3: return mistype(choice);
        case 4: return fillDisk();
        case 5: return loseStar();
        case 6:
        case 7: return spoilFrames(choice);
        case 8: return writeToMirror(choice % 2 == 0);
        case 9: return diverge();
        default: return damageStream(choice);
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
            m_watcher->checkRecording(m_disk);
            for (const auto& entry : std::filesystem::directory_iterator{m_disk}) std::filesystem::remove_all(entry);
            site.ask("record", {{"folder", qt(m_disk.string())}});
        };
        QString why;
        if (!pollUntil([&] { return (why = refusalOf(drives)).isEmpty(); }, kTimeout, 50ms)) {
            m_camera->waitForFinished(100);
            throw Error{fmt::format("No recovery: {}\nThe simulator said: {}", why.toStdString(),
                                    m_camera->readAllStandardError().left(2000).toStdString())};
        }
        m_watcher->excuseSteps(false);
    }

    /// The camera's count less the frames that the slopes loop has processed, missed or rejected.
    qint64 unaccounted() {
        qint64 left = 0;
        withCameraStopped([&](StreamWriter& camera) {
            const QJsonObject status = m_site->status("wfs");
            left = static_cast<qint64>(camera.stream().count()) - status["frames"].toInteger() -
                   status["missed"].toInteger() - status["rejected"].toInteger();
        });
        return left;
    }

    std::unique_ptr<Site> m_site;
    std::unique_ptr<QProcess> m_camera;
    std::unique_ptr<QProcess> m_console;
    Path m_disk;
    std::unique_ptr<CommandWatcher> m_watcher;

private slots:
    void initTestCase_data() { addPlainPlacement(); }

    void init() {
        if (kSanitized) QSKIP("A sanitizer's own memory grows, and the simulator cannot keep its rate under one.");
        m_site = std::make_unique<Site>();
    }

    void cleanup() {
        m_watcher.reset();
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
        m_watcher = std::make_unique<CommandWatcher>(site, kStroke, kMaxStep);
        recover();
        std::vector<Usage> usage;
        const Instant end = Clock::now() + qEnvironmentVariableIntValue("KILOLOOP_SOAK_SECONDS") * 1s;
        for (std::uint64_t draw = randomSequence(qEnvironmentVariableIntValue("KILOLOOP_SOAK_SEED"));
             usage.size() < 15 || Clock::now() < end; ++draw) {
            strike(randomBits(draw));
            recover();
            const qint64 before = unaccounted();
            std::this_thread::sleep_for(400ms);
            QCOMPARE(unaccounted(), before);
            QCOMPARE(site.status()["opened_because"].toString(), ""); // Nothing was wrong in that stretch.
            usage.push_back(usageOf(site.process().processId()));
            site.process().waitForFinished(0);
            site.process().readAllStandardError();
            m_camera->waitForFinished(0);
            m_camera->readAllStandardError();
            if (QTest::currentTestFailed()) return;
        }
        const auto third = std::ssize(usage) / 3;
        const auto growth = [&](auto field) {
            return std::ranges::min(std::span{usage}.last(third), {}, field).*field -
                   std::ranges::max(std::span{usage}.first(third), {}, field).*field;
        };
        const CommandWatcher::Counts counts = m_watcher->counts();
        qInfo("%zu faults; %zu commands, %zu steps and %zu recorded frames checked; memory from %.0f to %.0f KiB; "
              "descriptors from %td to %td.",
              usage.size(), counts.commands, counts.steps, counts.recorded, usage[third].kibibytes,
              usage.back().kibibytes, usage[third].descriptors, usage.back().descriptors);
        QVERIFY(counts.steps > 1000 && counts.recorded > 1000);
        QCOMPARE(counts.beyondStroke, 0U);
        QCOMPARE(counts.largeSteps, 0U);
        QCOMPARE(counts.misrecorded, 0U);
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
