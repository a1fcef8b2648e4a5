#include "camera/camera.h"
#include "config/configuration.h"
#include "support/site.h"
#include "support/suite.h"

#include <QStandardPaths>

#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

namespace kiloloop::test {

class CameraTest : public QObject {
    Q_OBJECT

    static constexpr const char* kNeeds =
        "This needs Aravis, its test camera, no sanitizer, and the right to make a network namespace.";
    static constexpr const char* kTestCamera = "arv-fake-gv-camera-0.8";
    static constexpr std::string_view kBench =
        "[[camera]]\nid = '127.0.0.1'\nstream = 'in'\n[camera.features]\nWidth = 64\nHeight = 32\nPixelFormat = "
        "'Mono16'\nAcquisitionFrameRate = 100\n";

    /// Looking for a camera broadcasts. So this thread, and every program that it starts, get a network of their own.
    static bool enterPrivateNetwork() {
        if (unshare(CLONE_NEWNET) != 0) return false;
        ifreq loopback{};
        std::ranges::copy(std::string_view{"lo"}, loopback.ifr_name);
        loopback.ifr_flags = IFF_UP;
        return ioctl(FileDescriptor{socket(AF_INET, SOCK_DGRAM, 0)}.get(), SIOCSIFFLAGS, &loopback) == 0;
    }

    struct TestCamera : QProcess {
        explicit TestCamera(const QStringList& options = {}) {
            start(kTestCamera, QStringList{"-i", "127.0.0.1"} + options);
        }
        ~TestCamera() override {
            kill();
            waitForFinished();
        }
    };

    static QJsonObject cameraOf(Site& site) { return site.ask("status")["cameras"].toArray()[0].toObject(); }

    static std::vector<std::uint16_t> unpacked(std::uint32_t code, std::vector<std::uint8_t> bytes, std::size_t width,
                                               std::size_t height = 1, std::size_t padding = 0) {
        const CameraFrame frame{width, height, code, padding, std::as_bytes(std::span{bytes})};
        std::vector<std::uint16_t> pixels(PixelFormat{code}.isWhole(frame) ? width * height : 0);
        if (!pixels.empty()) PixelFormat{code}.unpack(frame, reinterpret_cast<std::byte*>(pixels.data()));
        return pixels;
    }

    bool m_mayLookForCameras = false;

private slots:
    void initTestCase() {
        m_mayLookForCameras = KILOLOOP_HAS_ARAVIS && !kSanitized &&
                              !QStandardPaths::findExecutable(kTestCamera).isEmpty() && enterPrivateNetwork();
    }

    void packedPixelsAreUnpacked() {
        using Pixels = std::vector<std::uint16_t>;
        QCOMPARE(unpacked(0x010C0006, {0xAB, 0x3C, 0x12}, 2), (Pixels{0xABC, 0x123}));
        QCOMPARE(unpacked(0x010C0004, {0xFF, 0x12, 0x01}, 2), (Pixels{0x3FE, 0x005}));
        QCOMPARE(unpacked(0x010C0047, {0xBC, 0x3A, 0x12}, 2), (Pixels{0xABC, 0x123}));
        QCOMPARE(unpacked(0x010A0046, {0x01, 0x08, 0x30, 0xC0, 0xFF}, 4), (Pixels{1, 2, 3, 1023}));
        QCOMPARE(unpacked(0x01100007, {1, 1, 9, 9, 2, 0}, 1, 2, 2), (Pixels{257, 2}));
        QCOMPARE(unpacked(0x010C0047, {0xBC, 0x3A}, 2), Pixels{});
        VERIFY_REFUSED(PixelFormat{0x02180014}, "monochrome");
    }

    void lostFramesAreCountedAcrossTheCountersWrap() {
        FrameStamper stamper;
        const auto lost = [&](std::uint64_t number, int milliseconds) {
            const auto origin = stamper.stamp({.number = number, .time = milliseconds * 1ms}, {1000, 0});
            return origin ? static_cast<int>(origin->lostBefore) : -1;
        };
        QCOMPARE(lost(65533, 1), 0);
        QCOMPARE(lost(65535, 3), 1);
        QCOMPARE(lost(1, 4), 0);
        QCOMPARE(lost(65534, 2), -1);
        QCOMPARE(lost(5, 8), 3);
    }

    void aCamerasClockIsFollowedThroughJitterAndDrift() {
        for (const double drift : {-50e-6, 50e-6}) {
            FrameStamper stamper;
            const Values jitter = randomValues(100'000, 1, 100e-6F, 300e-6F);
            double worst = 0;
            for (std::size_t frame = 0; frame < jitter.size(); ++frame) {
                const double taken = 1e-3 * static_cast<double>(frame);
                const std::chrono::nanoseconds arrived = fromSeconds(taken + jitter[frame]);
                const auto origin = stamper.stamp({.number = frame + 1, .time = 7s + fromSeconds(taken * (1 + drift))},
                                                  {5000 + arrived / 1s, (arrived % 1s).count()});
                const double acquired = origin.value_or(FrameOrigin{}).acquired.value_or(Timestamp{}).inSeconds();
                if (frame > 100) worst = std::max(worst, std::abs(acquired - 5000 - taken - 200e-6));
            }
            VERIFY_BELOW(worst, 40e-6);
        }
    }

    void featuresKeepTheirOrderThroughASave() {
        const Configuration read = Configuration::parse(kBench, "a.toml");
        QCOMPARE(read.cameras.at(0).features.at(1), (std::pair<std::string, std::string>{"Height", "32"}));
        QVERIFY(Configuration::parse(toToml(read, {}), "b.toml").cameras == read.cameras);
        VERIFY_REFUSED(Configuration::parse("[[camera]]\nid = 'a'", "a.toml"), "'stream'");
        VERIFY_REFUSED(Configuration::parse("[[camera]]\nid = 'a'\nstream = 'b'\nWidth = 3", "a.toml"), "line 4");
    }

    void itFeedsALoopAndSurvivesBeingRestarted() {
        if (!m_mayLookForCameras) QSKIP(kNeeds);
        Site site;
        site.writeImage("mean.fits", {64, 32, 1}, Values(2048, 1.0F / 2048));
        site.launch(std::string{kBench} +
                    "[[loop]]\nname = 'main'\nkind = 'extract'\ninput = 'in'\noutput = 'out'\nmatrix = 'mean.fits'");
        QCOMPARE(cameraOf(site)["connected"], false);
        std::uint64_t inode = 0;
        for (int life = 0; life < 2; ++life) {
            const int before = site.status()["frames"].toInt();
            {
                const TestCamera camera;
                await([&] { return site.status()["frames"].toInt() > before + 20; }, "frames");
                const Stream stream{site.streams(), "in", Stream::Access::Look};
                QCOMPARE(stream.layout().type, PixelType::U16);
                QVERIFY(life == 0 || stream.inode() == inode);
                inode = stream.inode();
                QVERIFY(site.read("out")[0] > 255);
                VERIFY_BELOW(std::abs(Timestamp::now().inSeconds() - stream.headerTimes().acquired.inSeconds()), 5);
            }
            if (life == 0) site.awaitEvent("The camera has gone");
        }
    }

    void theCommandCountsLostFramesAndNamesMistakes() {
        if (!m_mayLookForCameras) QSKIP(kNeeds);
        Site site;
        const TestCamera camera{{"-r", "30"}};
        const auto run = [&](const QString& feature, const char* seconds = "0") {
            return site.run({"camera", "127.0.0.1", "cam", "--set", "AcquisitionFrameRate=100", "--set", "Height=32",
                             "--set", feature, "--seconds", seconds});
        };
        const Outcome lossy = run("Width=128", "2.5");
        QCOMPARE(lossy.status, 0);
        const QStringList words = lossy.output.split(' ');
        QVERIFY2(words[1].toInt() > 0 && words[3].toInt() > 0, qPrintable(lossy.output));
        QVERIFY(site.count("cam") >= words[1].toULongLong() + words[3].toULongLong());
        QCOMPARE(site.read("cam").size(), 128U * 32);
        for (const auto& [feature, why] : {std::pair{"Wdith=64", "no such feature"},
                                           {"Width=wide", "a number"},
                                           {"Width=99999", "Width"},
                                           {"PixelFormat=RGB8", "monochrome"},
                                           {"Width", "FEATURE=VALUE"}}) {
            const Outcome refused = run(feature);
            QCOMPARE(refused.status, 2);
            VERIFY_CONTAINS(refused.errors, why);
        }
        site.create("dm", {3, 3});
        VERIFY_CONTAINS(site.run({"camera", "127.0.0.1", "dm"}).errors, "something else made it");
    }
};

[[maybe_unused]] const bool kCamera = registerSuite<CameraTest>("camera");

} // namespace kiloloop::test

#include "camera_test.moc"
