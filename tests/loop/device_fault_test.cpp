#include "loop/attachment.h"
#include "loop/building/pipeline_builder.h"
#include "support/site.h"
#include "support/suite.h"

#include "gpu_fault.h"

namespace kiloloop::test {

class DeviceFaultTest : public QObject {
    Q_OBJECT

    class FailingReconstructor final : public Reconstructor {
        void submit(const FrameBand& /*band*/) noexcept override {}
        bool complete() noexcept override { return false; }
        const FrameResult& result() const noexcept override { return m_result; }
        Duration calibrateTime() const noexcept override { return {}; }
        std::span<const DeviceTimes> deviceTimes() noexcept override { return {}; }
        const char* fault() const noexcept override { return "it caught fire"; }

        FrameResult m_result;
    };

    static std::string prepare(Site& site) {
        site.writeImage("cm.fits", {2, 2}, Values{1, 0, 0, 1});
        site.create("in", {2});
        return mainLoop("control", "matrix = 'cm.fits'\nstroke = 10\nstale_seconds = 100");
    }

private slots:
    void initTestCase_data() { addPlainPlacement(); }

    void aFaultOpensTheLoopAndPublishesNothing() {
        Site site;
        LoopSettings settings = Configuration::parse(prepare(site), site.file("loops.toml")).loops[0].settings;
        settings.loadImages(site.streams());
        const Stream input{site.streams(), "in", Stream::Access::Look};
        const Calibration calibration{settings, {InputFormat::of(input, 1)}, nullptr};
        EventLog events;
        LoopShared loop{{site.streams(), {}, events}, "main"};
        PipelineBuilder builder{loop};
        const std::shared_ptr<Pipeline> pipeline = builder.attach(calibration, {&input, 1});
        pipeline->programs.reconstructor = std::make_shared<FailingReconstructor>();

        Attachment attachment{pipeline, settings.wiring, loop};
        QVERIFY(attachment.close({}).closed);
        const FramePath& path = attachment.path();
        site["in"].publish<float>(Values{1, 1});
        await([&] { return path.halted().has_value(); }, "the halt");
        QCOMPARE(path.fault(), "it caught fire");
        QCOMPARE(loop.loopSwitch->reason(), OpenReason::DeviceFault);
        QCOMPARE(site.count("out"), 0U);
    }

    /// It spoils the GPU for the process, so it runs in one of its own.
    void aCudaErrorFailsOnlyTheLoopsOnThatGpu() {
        if (!onGpu()) QSKIP("It needs a GPU.");
        constexpr const char* kInChild = "KILOLOOP_TEST_MAY_SPOIL_GPU";
        if (!qEnvironmentVariableIsSet(kInChild)) {
            QProcess child;
            child.start("env", {QString{kInChild} + "=1", QCoreApplication::applicationFilePath(), "device_fault.gpu",
                                QTest::currentTestFunction()});
            const Outcome outcome = Site::finish(child);
            QVERIFY2(outcome.status == 0, qPrintable(outcome.output + outcome.errors));
            return;
        }
        Site site;
        site.start(prepare(site) + "[[loop]]\nname = 'host'\nkind = 'extract'\ninput = 'in'\noutput = 'out2'\nmatrix = "
                                   "'cm.fits'\ndevices = 'cpu'");
        site.ask("close");
        site.step(Values{1, 1});
        causeGpuFault();
        site["in"].publish<float>(Values{2, 2});
        site.awaitState("failed", "A device failed");
        QCOMPARE(site.status()["opened_because"], "a device fault");
        QCOMPARE(site.count("out"), 1U);
        await([&] { return site.read("out2") == Values{2, 2}; }, "the other loop");
        VERIFY_REFUSED(site.ask("start"), "CUDA");
    }
};

[[maybe_unused]] const bool kDeviceFault = registerSuite<DeviceFaultTest>("device_fault", Runs::AlsoOnGpu);

} // namespace kiloloop::test

#include "device_fault_test.moc"
