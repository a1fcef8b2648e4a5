#include "jobs/axpy.h"
#include "jobs/bench/bench.h"
#include "support/site.h"
#include "support/suite.h"

#include <set>

namespace kiloloop::test {

class JobsTest : public QObject {
    Q_OBJECT

    static DeviceId device() { return onGpu() ? DeviceId{0} : DeviceId{}; }

private slots:
    void axpyIsRightForAnySizeAndSplit() {
        for (const std::vector<DeviceId>& devices : {std::vector{device()}, {device(), DeviceId{}, device()}}) {
            for (const std::size_t elements : {1, 5, 100003}) {
                for (const unsigned overlap : {1, 7, 40}) {
                    const AxpyReport report = testAxpy(elements, {devices, overlap, 0.3F, 1000}, {});
                    QCOMPARE(report.wrong, 0U);
                    QCOMPARE(report.partitions, devices.size() * overlap);
                    QVERIFY(report.timeline.size() >= divideUp<std::size_t>(elements, 1000));
                    for (const AxpyPiece& piece : report.timeline) QVERIFY(std::ranges::is_sorted(piece.times));
                }
            }
        }
    }

    void axpyTakesADarkOffACubeAndCanBeCancelled() {
        const Site site;
        site.writeImage("dark.fits", {2, 2}, Values{1, 2, 3, NAN});
        site.writeImage("cube.fits", {2, 2, 2}, Values(8, 10));
        axpyFiles(inspectImage({site.file("dark.fits")}), inspectImage({site.file("cube.fits")}), site.file("out.fits"),
                  Overwrite::Refuse, {{device()}, 2, -2}, {});
        const Values result = valuesOf(readImage(site.file("out.fits")));
        QCOMPARE(Values(result.begin() + 4, result.end() - 1), (Values{8, 6, 4}));
        QVERIFY(std::isnan(result[7]));
        std::atomic<bool> cancelled{false};
        const Progress early{[&](double fraction, std::string_view) { cancelled = fraction > 0; }, &cancelled};
        VERIFY_REFUSED(testAxpy(100000, {{device()}, 8}, early), "Cancelled");
    }

    void theBenchChecksEveryContender() {
        const BenchRequest request{.shapes = {BenchShape::parse("33X65"),
                                              {"fused", 20, 64, 50},
                                              {"banded", 20, 64, 0, 4},
                                              {"pixels", 20, 400, 50, 1, BenchSensor::Pyramid},
                                              {"spots", 20, 128, 0, 3, BenchSensor::ShackHartmann},
                                              {"cameras", 20, 384, 0, 1, BenchSensor::ShackHartmann, 3}},
                                   .device = device(),
                                   .frames = 12};
        std::set<std::string> backends;
        for (const BenchResult& result : runBench(request, {}).results) {
            backends.insert(result.backend);
            VERIFY_BELOW(result.error, result.precision == Precision::F32 ? 1e-5 : 1e-3);
            QVERIFY(result.error > 0 && result.frames >= 12 && result.latency.p50 > 0 && result.floorMicroseconds > 0);
        }
        QCOMPARE(backends, (onGpu() ? std::set<std::string>{"milk", "cublas-graph", "cublas", "resident"}
                                    : std::set<std::string>{"openblas", "cpu"}));
        const BenchReport streams = runStreamBench(request, {});
        QCOMPARE(streams.results.size(), 3 * request.shapes.size());
        for (const BenchResult& result : streams.results)
            QVERIFY(result.frames > 0 && result.error < 1e-5 && result.stageTails.back() > 0);
    }

    void jobsKeepOffAGpuThatRunsALoopInAnotherProcess() {
        if (!onGpu()) QSKIP("It needs a GPU.");
        Site site;
        site.writeImage("cm.fits", {1}, Values{1});
        site.create("in", {1});
        site.launch("[[loop]]\nkind = 'extract'\ninput = 'in'\noutput = 'out'\nmatrix = 'cm.fits'\ndevices = 'gpu0'");
        QVERIFY(devicesForJob({})[0] != device());
        QCOMPARE(devicesForJob({device()})[0], device());
        site.process().kill();
        site.process().waitForFinished();
        QCOMPARE(devicesForJob({})[0], device());
    }
};

[[maybe_unused]] const bool kJobs = registerSuite<JobsTest>("jobs", Runs::AlsoOnGpu);

} // namespace kiloloop::test

#include "jobs_test.moc"
