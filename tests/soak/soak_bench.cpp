#include "soak/soak_bench.h"

#include "core/text.h"
#include "image/fits.h"
#include "stream/stream_images.h"
#include "support/suite.h"

#include <csignal>
#include <fstream>

namespace kiloloop::test {
namespace {

void replace(std::unique_ptr<QProcess>& process, const std::function<std::unique_ptr<QProcess>()>& start) {
    if (process && process->waitForFinished(0))
        throw Error{"A process ended by itself: " + process->readAllStandardError().right(2000).toStdString()};
    if (process) process->kill();
    if (process) process->waitForFinished();
    process = start();
}

void weather(const Json& values) {
    attachedSession("camera")->ask({{"command", "set"}, {"loop", "simulator"}, {"values", values}});
}

} // namespace

SoakBench::SoakBench(Site& site, Path disk) : m_site(site), m_disk(std::move(disk)) {
    calibrate();
    restartConsole();
    m_watcher = std::make_unique<CommandWatcher>(site, kStroke, kMaxStep);
}

SoakBench::~SoakBench() {
    for (QProcess* process : {m_console.get(), m_camera.get()}) {
        process->kill();
        process->waitForFinished();
    }
}

void SoakBench::discardOutput() {
    for (QProcess* process : {&m_site.process(), m_camera.get()}) {
        process->waitForFinished(0);
        process->readAllStandardError();
    }
}

void SoakBench::restartCamera() {
    replace(m_camera, [this] { return m_site.spawn({"--no-gui", "--name", "camera", "camera.toml"}); });
}
void SoakBench::restartConsole() {
    replace(m_console, [this] { return m_site.spawn({"attach", "--size", "1366x768"}); });
}

void SoakBench::calibrate() {
    QFETCH_GLOBAL(const QByteArray, placement);
    m_site.writeText("camera.toml", "[simulator]\nsensor = 'camera'\nrate_hz = 500\nturbulence = 0.5");
    restartCamera();
    await([&] { return m_site.streams().has("mirror"); }, "the simulator");
    const std::string half = "grid = [10, 5]\npitch = 8\nthreshold = 109\n";
    m_site.launch(fmt::format(
        "[[loop]]\nname = 'dm'\nkind = 'mirror'\nchannels = ['flat', 'channel']\noutput = 'mirror'\nshape = [11, "
        "11]\nstroke = {0}\n"
        "[[loop]]\nname = 'wfs'\nkind = 'slopes'\ninput = 'camera'\noutput = 'slopes'\norigin = [0, 40]\n{2}{3}\n"
        "[[loop]]\nname = 'main'\nkind = 'control'\noutput = 'channel'\nstroke = {0}\nmax_step = "
        "{1}\nstale_seconds = 1.5\n{3}\n"
        "[[loop.sensor]]\ninput = 'camera'\n{2}[[loop.sensor]]\ninput = 'slopes'\n",
        kStroke, kMaxStep, half, placement.toStdString()));
    m_site.awaitState("running");
    weather({{"turbulence", 0}});
    const Outcome calibrated = m_site.run({"calibrate", "main", "--amplitude", "0.2", "--out", "cal"});
    if (calibrated.status != 0) throw Error{calibrated.errors.toStdString()};
    weather({{"turbulence", 0.5}});
    m_site.set({{"tuning", "predict"}});
    Image spoilt = readImage(m_site.file("cal/matrix.fits"));
    spoilt.values[99] = NAN;
    writeFits(m_site.file("spoilt.fits"), spoilt, Overwrite::Refuse);
}

void SoakBench::damageStream(std::uint64_t choice) {
    constexpr std::array kStreams{"camera", "slopes", "mirror", "channel", "main_out", "main_timing", "wfs_out"};
    const Path file = m_site.streams().fileOf(kStreams[choice % kStreams.size()]);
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
    if (file.stem() == "mirror.im") awaitOpening("mirror");
    if (file.stem() != "channel.im") return;
    m_site.ask("stop", {{"loop", "dm"}});
    m_site.ask("start", {{"loop", "dm"}});
}

void SoakBench::awaitOpening(const char* reason) {
    await([this] { return !m_site.status()["closed"].toBool(); }, fmt::format("an opening for {}", reason));
    VERIFY_CONTAINS(m_site.status()["opened_because"].toString(), reason);
}

// A new simulator makes the mirror's stream anew, and the loop opens for that however long it takes to start.
void SoakBench::loseCamera() {
    const Stream mirror{m_site.streams(), "mirror", Stream::Access::Look};
    restartCamera();
    await([&] { return mirror.stale(); }, "the new simulator");
    awaitOpening("");
}

void SoakBench::loseStar() {
    weather({{"light", 0}});
    awaitOpening("flux");
    const Values held = m_site.read("channel");
    VERIFY_REFUSED(m_site.ask("close"), "dark");
    QCOMPARE(m_site.read("channel"), held);
    weather({{"light", 1}});
}

void SoakBench::withCameraStopped(const std::function<void(StreamWriter&)>& act) {
    const auto pid = static_cast<pid_t>(m_camera->processId());
    StreamWriter camera{m_site.streams(), "camera"};
    for (bool midFrame = true; midFrame; midFrame = camera.stream().beingWritten()) {
        kill(pid, SIGCONT);
        std::this_thread::sleep_for(3ms);
        kill(pid, SIGSTOP);
        std::this_thread::sleep_for(60ms);
    }
    act(camera);
    kill(pid, SIGCONT);
}

void SoakBench::spoilFrames(std::uint64_t choice) {
    withCameraStopped([&](StreamWriter& camera) {
        Values frame = m_site.read("camera");
        if (choice % 3 == 0) return awaitOpening("stopped coming");
        if (choice % 3 == 1) frame[choice / 3 % frame.size()] = 65535;
        // A hot pixel comes once, and a frozen picture again and again.
        for (int sent = 0; sent < (choice % 3 == 1 ? 1 : 100); ++sent, std::this_thread::sleep_for(2ms))
            camera.publish<float>(frame);
        if (choice % 3 == 2) awaitOpening("stopped changing");
    });
}

void SoakBench::mistype(std::uint64_t choice) {
    const std::array<std::tuple<const char*, QJsonValue, const char*>, 6> mistakes{
        {{"matrix", "spoilt.fits", "'matrix'"},
         {"matrix", "cal/modes.fits", "'matrix'"},
         {"gain", 30, "'max_gain'"},
         {"gain", -0.3, "its sign"},
         {"camera.alpha", 1000, "'alpha'"},
         {"offset", 1.4, "'offset'"}}};
    const auto& [key, value, reason] = mistakes[choice % mistakes.size()];
    const QJsonObject values{{key, value}};
    VERIFY_REFUSED(m_site.set(values), reason);
}

void SoakBench::writeToMirror(bool ownChannel) {
    m_watcher->excuseSteps(ownChannel);
    StreamWriter other{m_site.streams(), ownChannel ? "channel" : "flat"};
    other.publish<float>(Values(121, ownChannel ? 0 : NAN));
    if (ownChannel) return;
    std::this_thread::sleep_for(50ms);
    other.publish<float>(Values(121, 0));
}

void SoakBench::diverge() {
    m_site.ask("set", {{"values", QJsonObject{{"tuning", "off"}, {"gain", -0.5}}}, {"force", true}});
    awaitOpening("");
    m_site.set({{"tuning", "predict"}, {"gain", 0.3}});
}

void SoakBench::fillDisk() {
    if (!qEnvironmentVariableIsSet("KILOLOOP_SOAK_DISK")) return; // Only ever one of our own.
    std::ofstream filler{m_disk / "filler"};
    while (filler << std::string(65536, 'x') << std::flush) {
    }
    await([this] { return !m_site.status()["recording"].toObject()["failure"].toString().isEmpty(); },
          "the recording to end");
    for (const auto& entry : std::filesystem::directory_iterator{m_disk}) {
        if (entry.path().extension() == ".fits") readImage(entry.path());
    }
}

void SoakBench::upsetCounter(std::uint64_t choice) {
    withCameraStopped([&](StreamWriter& camera) {
        const std::uint64_t count = camera.stream().count();
        std::atomic_ref{camera.stream().header().cnt0} =
            std::array<std::uint64_t, 3>{count + 100'000, count / 2, 0}[choice % 3];
    });
    const qint64 frames = m_site.status()["frames"].toInteger();
    await([&] { return m_site.status()["frames"].toInteger() > frames + 50; }, "frames after the counter's upset");
    QCOMPARE(m_site.status()["opened_because"].toString(), "");
}

void SoakBench::spoilSavedFiles() {
    std::filesystem::remove_all(m_site.file("saved"));
    makeFolder(m_site.file("saved"));
    m_site.ask("save", {{"file", "saved/night.toml"}});
    const std::string matrix = readFile(m_site.file("cal/matrix.fits"), 1 << 20);
    m_site.writeText("cal/matrix.fits", matrix.substr(0, matrix.size() / 2));
    const QJsonObject originals{{"matrix", "cal/matrix.fits"}, {"modes", "cal/modes.fits"}};
    VERIFY_REFUSED(m_site.set(originals), "truncated");
    m_site.set({{"matrix", "saved/night-main-matrix.fits"}, {"modes", "saved/night-main-modes.fits"}});
    m_site.writeText("cal/matrix.fits", matrix);
    m_site.set(originals);
}

void SoakBench::railOpenMirror() {
    m_site.ask("open");
    const std::uint64_t commands = m_site.count("channel");
    m_site.writeImage("railed.fits", {11, 11}, Values(121, 5 * kStroke));
    VERIFY_CONTAINS(m_site.run({"load", "railed.fits", "channel"}).errors, "stroke");
    QCOMPARE(m_site.count("channel"), commands);

    m_watcher->excuseSteps(true);
    StreamWriter{m_site.streams(), "channel"}.publish<float>(Values(121, 5 * kStroke));
    VERIFY_REFUSED(m_site.ask("close"), "stroke");
    await([this] { return refusalOf([this] { m_site.ask("zero"); }).isEmpty(); }, "the other writer to be forgotten");
}

void SoakBench::strike(std::uint64_t bits) {
    constexpr unsigned kKinds = 16;
    const std::uint64_t choice = bits / kKinds;
    switch (bits % kKinds) {
    case 0: return loseCamera();
    case 1: return restartConsole();
    case 2: return m_site.set({{"matrix", "cal/matrix.fits"}, {"modes", "cal/modes.fits"}});
    case 3: return mistype(choice);
    case 4: return fillDisk();
    case 5: return loseStar();
    case 6:
    case 7: return spoilFrames(choice);
    case 8: return writeToMirror(choice % 2 == 0);
    case 9: return diverge();
    case 10: return upsetCounter(choice);
    case 11: return spoilSavedFiles();
    case 12: return railOpenMirror();
    default: return damageStream(choice);
    }
}

void SoakBench::recover() {
    const auto drives = [&] {
        m_site.ask("close");
        const qint64 frames = m_site.status()["frames"].toInteger();
        std::this_thread::sleep_for(300ms);
        if (!m_site.status()["closed"].toBool() || m_site.status()["frames"].toInteger() == frames)
            throw Error{fmt::format("{}", fmt::join(m_site.statusLines(), " "))};
        m_site.ask("record", {{"folder", "off"}});
        m_watcher->checkRecording(m_disk);
        for (const auto& entry : std::filesystem::directory_iterator{m_disk}) std::filesystem::remove_all(entry);
        m_site.ask("record", {{"folder", qt(m_disk.string())}});
    };
    QString why;
    if (!pollUntil([&] { return (why = refusalOf(drives)).isEmpty(); }, kTimeout, 50ms)) {
        m_camera->waitForFinished(100);
        throw Error{fmt::format("No recovery: {}\nThe simulator said: {}", why.toStdString(),
                                m_camera->readAllStandardError().left(2000).toStdString())};
    }
    m_watcher->excuseSteps(false);
}

qint64 SoakBench::unaccounted() {
    qint64 left = 0;
    withCameraStopped([&](StreamWriter& camera) {
        // A frame is counted before its timing is written.
        const Stream timing{m_site.streams(), "wfs_timing", Stream::Access::Look};
        const auto caughtUp = [&] {
            return copyNewestFrame(timing).image.decoded<double>().values[timing_record::kNumber] ==
                   static_cast<double>(camera.stream().count());
        };
        await(caughtUp, "the camera's last frame");
        const QJsonObject status = m_site.status("wfs");
        left = static_cast<qint64>(camera.stream().count()) - status["frames"].toInteger() -
               status["missed"].toInteger() - status["rejected"].toInteger();
    });
    return left;
}

} // namespace kiloloop::test
