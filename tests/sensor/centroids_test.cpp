#include "sensor/sensor_reconstructor.h"
#include "sensor/spot_photometer.h"
#include "support/numbers.h"
#include "support/suite.h"

#include <numeric>
#include <random>
#include <thread>

namespace kiloloop::test {

/// From a Shack-Hartmann's pixels to a product, on random sensors, against float64.
class CentroidsTest : public QObject {
    Q_OBJECT

    struct Answer {
        Exact slopes;
        SpotTotals totals;
    };

    class RandomSensor {
    public:
        RandomSensor(unsigned seed, unsigned maxAcross, std::size_t rows) : m_random(seed) {
            layOut(maxAcross);
            const std::size_t pixels = m_sensor.shape.elements();
            PixelTerms terms{pixels};
            for (std::size_t i = 0; i < pixels; ++i)
                std::tie(terms.dark[i], terms.weight[i]) = std::pair{draw(0, 4), draw(0, 30) == 0 ? 0 : draw(1, 2)};
            m_sensor.pixels = std::make_shared<PixelTerms>(terms);

            const std::size_t columns = m_sensor.valueShape().elements();
            const Precision precision = seed % 5 == 4 ? Precision::F16 : Precision::F32;
            matrix = randomValues(rows * columns, seed);
            for (float& value : matrix) value = std::round(16 * value) / 16;
            constexpr std::array kTypes{PixelType::U16, PixelType::U8,  PixelType::F32, PixelType::I16,
                                        PixelType::F64, PixelType::I32, PixelType::F16};
            const PixelType type = kTypes[seed % kTypes.size()];
            // A device cannot read a source with no owner, and a band need not begin on a cache line.
            m_source = {type, *m_memory, sizeOf(type) * draw(0, 70), sizeOf(type) * pixels / m_sensor.bands,
                        seed % 4 == 3 ? nullptr : m_memory};
            std::vector<MatrixReconstructor::Member> members(1 + seed % 3 / 2);
            for (auto& member : members)
                member.backend = makeBackend(onGpu() ? BackendKind::Resident : BackendKind::Cpu,
                                             onGpu() ? DeviceId{0} : DeviceId{}, {});
            m_reconstructor = makeSensorReconstructor(m_sensor,
                                                      {.matrix = std::make_shared<Matrix>(Matrix::Source{
                                                           "m", matrix, rows, columns, false, {}, false, precision}),
                                                       .pixels = m_sensor.pixels,
                                                       .bands = m_sensor.bands,
                                                       .source = m_source},
                                                      members);
            tolerance = precision == Precision::F32 ? 1e-5 : 2e-3;
            m_photometer = std::make_unique<SpotPhotometer>(m_sensor);
            m_reconstructor->enter();
        }
        ~RandomSensor() { m_reconstructor->leave(); }

        /// Whole counts, which every type can hold. That share of the subapertures is dark.
        Values frame(double darkShare) {
            Values pixels(m_sensor.shape.elements());
            std::ranges::generate(pixels, [&] { return draw(0, 250); });
            const std::vector<Subaperture>& all = m_sensor.spots->subapertures;
            for (std::size_t i = 0; static_cast<double>(i + 1) <= darkShare * static_cast<double>(all.size()); ++i)
                forEachPixel(all[i], [&](std::size_t pixel, double, double) { pixels[pixel] = 3; });
            for (std::size_t i = 0; i < pixels.size(); ++i) pixels[i] += m_sensor.pixels->dark[i];
            return pixels;
        }

        /// Sends that many of its bands, by default all. Each is overwritten as soon as it has been read.
        Reconstructor& run(const Values& frame, unsigned bands = UINT_MAX) {
            const std::size_t width = frame.size() / m_sensor.bands;
            for (unsigned band = 0; band < std::min(bands, m_sensor.bands); ++band) {
                std::byte* slice = &(*m_memory)[m_source.slice(band) - m_memory->data()];
                encodePixels(std::span{frame}.subspan(band * width, width), m_source.type, slice);
                m_reconstructor->submit({band, band});
                if (band + 1 < m_sensor.bands) m_photometer->readEarlyBand(m_source, {band, band});
                if (band + 1 == m_sensor.bands)
                    light = m_photometer->measure(m_source, {band, band}, *m_reconstructor).value_or(Light{});
                m_reconstructor->awaitInput();
                std::fill_n(slice, m_source.sliceBytes, std::byte{0x55});
                if (!m_reconstructor->complete()) throw std::runtime_error{m_reconstructor->fault()};
            }
            return *m_reconstructor;
        }

        Answer answer(const Values& frame) const {
            const SpotCalibration& spots = *m_sensor.spots;
            Answer answer{Exact(spots.used.size()), {}};
            const Exact pixels = exact(calibrated(frame));
            answer.totals = {std::reduce(pixels.begin(), pixels.end()), static_cast<float>(std::ranges::max(pixels))};
            for (const Subaperture& each : spots.subapertures) {
                std::array<double, 3> sums{};
                forEachPixel(each, [&](std::size_t pixel, double x, double y) {
                    const double above = std::max(pixels[pixel] - spots.lenslets.threshold, 0.0);
                    sums = {sums[0] + above, sums[1] + above * x, sums[2] + above * y};
                });
                ++(sums[0] > 0 ? answer.totals.lit : answer.totals.dark);
                for (const auto& [slope, moment] : {std::pair{each.slopeX, sums[1]}, std::pair{each.slopeY, sums[2]}}) {
                    if (sums[0] > 0 && spots.used[slope] != 0)
                        answer.slopes[slope] = m_sensor.alpha * moment / sums[0] + spots.reference[slope];
                }
            }
            return answer;
        }

        Values calibrated(Values frame) const {
            for (std::size_t i = 0; i < frame.size(); ++i)
                frame[i] = (frame[i] - m_sensor.pixels->dark[i]) * m_sensor.pixels->weight[i];
            return frame;
        }
        const SensorCalibration& calibration() const { return m_sensor; }

        Values matrix;
        double tolerance = 0;
        /// Of the last frame.
        Light light;

    private:
        unsigned draw(unsigned least, unsigned most) { return std::uniform_int_distribution{least, most}(m_random); }

        void layOut(unsigned maxAcross) {
            SpotCalibration spots;
            spots.lenslets = {{draw(maxAcross / 3, maxAcross), draw(maxAcross / 3, maxAcross)},
                              draw(20, maxAcross > 20 ? 70 : 190) / 10.0,
                              {draw(5, 90) / 10.0, draw(5, 300) / 10.0},
                              10,
                              draw(0, 1) == 0 ? SlopeLayout::Stacked : SlopeLayout::SideBySide};
            const Lenslets& lenslets = spots.lenslets;
            m_sensor.alpha = -1.5;
            m_sensor.bands = std::array{1U, 1U, 2U, 7U, 32U}[draw(0, 4)];
            const auto side = [&](std::size_t axis) {
                return static_cast<std::size_t>(lenslets.origin[axis] + lenslets.grid[axis] * lenslets.pitch) +
                       draw(2, 9);
            };
            m_sensor.shape = {side(0), roundUp(side(1), std::size_t{m_sensor.bands})};
            spots.used.resize(lenslets.slopeShape().elements());
            spots.reference = spots.used;
            for (std::size_t i = 0; i < spots.used.size() / 2; ++i) {
                if (i >= 4 && draw(0, 4) == 0) continue;
                const Subaperture& each =
                    spots.subapertures.emplace_back(lenslets.at(i % lenslets.grid[0], i / lenslets.grid[0]));
                spots.used[each.slopeX] = 1;
                spots.used[each.slopeY] = draw(0, 9) == 0 ? 0 : 1;
                for (const std::uint32_t slope : {each.slopeX, each.slopeY})
                    spots.reference[slope] = spots.used[slope] * static_cast<float>(draw(0, 20)) / 10;
            }
            m_sensor.spots = std::make_shared<SpotCalibration>(spots);
        }

        void forEachPixel(const Subaperture& where,
                          const std::function<void(std::size_t, double, double)>& visit) const {
            for (int y = 0; y < m_sensor.spots->lenslets.window(); ++y) {
                for (int x = 0; x < m_sensor.spots->lenslets.window(); ++x)
                    visit((where.y + y) * m_sensor.shape[0] + where.x + x, x - double{where.centreX},
                          y - double{where.centreY});
            }
        }

        std::mt19937 m_random;
        SensorCalibration m_sensor;
        std::shared_ptr<AlignedVector<std::byte>> m_memory = std::make_shared<AlignedVector<std::byte>>(4 << 20);
        FrameSource m_source;
        std::unique_ptr<SpotPhotometer> m_photometer;
        std::unique_ptr<Reconstructor> m_reconstructor;
    };

    static void verifyFrame(RandomSensor& sensor, double darkShare) {
        const Values frame = sensor.frame(darkShare);
        const Answer wanted = sensor.answer(frame);
        Reconstructor& reconstructor = sensor.run(frame);
        const SpotTotals totals = reconstructor.spotTotals();
        VERIFY_BELOW(std::abs(totals.light / wanted.totals.light - 1), 1e-5);
        QCOMPARE(totals.peak, wanted.totals.peak);
        QCOMPARE(totals.lit, wanted.totals.lit);
        QCOMPARE(totals.dark, wanted.totals.dark);
        VERIFY_BELOW(relativeError(reconstructor.slopes(), wanted.slopes), 1e-5);
        VERIFY_BELOW(relativeError(reconstructor.result().values, extracted(sensor.matrix, wanted.slopes)),
                     sensor.tolerance);
        reconstructor.maintain();
    }

private slots:
    void anySensorGivesTheExactSlopesTotalsAndProduct() {
        for (unsigned seed = 0; seed < 28 && !QTest::currentTestFailed(); ++seed) {
            const bool large = seed % 3 == 1;
            RandomSensor sensor{seed, large ? 70U : 12U, large && onGpu() ? 1500U : 23U};
            for (const double darkShare : {0.0, 0.3, 0.0}) verifyFrame(sensor, darkShare);
        }
    }

    void framesAreRightThoughTheKernelLeavesBetweenBands() {
        if (!onGpu()) QSKIP("Only a GPU's kernel leaves and returns.");
        const std::jthread nuisance{[](const std::stop_token& stop) {
            for (; !stop.stop_requested(); std::this_thread::sleep_for(100us)) GpuContext::of(0).smAllocator().clear();
        }};
        for (unsigned seed = 0; seed < 8; ++seed) {
            RandomSensor sensor{seed, 15, 400};
            for (int frame = 0; frame < 50 && !QTest::currentTestFailed(); ++frame) verifyFrame(sensor, 0.1);
        }
    }

    void eachSubaperturesLightIsCountedFromTheMedianOfItsUnmaskedPixels() {
        for (const std::size_t pitch : {3, 4, 7, 16}) {
            const std::size_t count = 21;
            Values pixels = randomValues(WindowGroup::kSize * pitch * pitch, pitch, 20);
            const Values draws = randomValues(pixels.size(), 100 + pitch);
            std::vector<Values> used(count);
            for (std::size_t i = 0; i < pixels.size(); ++i) {
                const std::size_t window = i % WindowGroup::kSize;
                // Whole counts, so that many are equal.
                pixels[i] =
                    window < count && draws[i] < 0.6F ? std::round(pixels[i] * (pixels[i] > 15 ? 100.0F : 1.0F)) : NAN;
                if (!std::isnan(pixels[i])) used[window].push_back(pixels[i]);
            }
            Exact wanted;
            for (Values& window : used) {
                std::ranges::sort(window);
                wanted.push_back(0);
                for (const float value : window)
                    wanted.back() += std::max(value - window[(window.size() - 1) / 2], 0.0F);
            }
            SpotStatistics statistics{pitch * pitch};
            Values levels(count);
            addSubapertures({pixels.data(), pitch, count}, 0, levels.data(), statistics);
            QCOMPARE(exact(levels), wanted);
            QCOMPARE(statistics.totals.voters, double{count});
        }
    }

    void theLightFromEachBandAsItComesIsThatOfTheWholeFrame() {
        for (unsigned seed = 0; seed < 14; ++seed) {
            RandomSensor sensor{seed, 15, 3};
            const Values frame = sensor.frame(0.1);
            sensor.run(frame);
            const Light wanted =
                SpotPhotometer{sensor.calibration()}.measure(sensor.calibrated(frame)).value_or(Light{});
            QVERIFY(wanted.starlight > 0);
            QCOMPARE(sensor.light.starlight, wanted.starlight);
            QCOMPARE(sensor.light.snr, wanted.snr);
            VERIFY_BELOW(std::abs(sensor.light.flux / wanted.flux - 1), 1e-5);
        }
    }

    void aFrameThatWasGivenUpOrSpoiltLeavesNoTraceInTheNext() {
        for (unsigned seed = 0; seed < 12 && !QTest::currentTestFailed(); ++seed) {
            RandomSensor sensor{seed, 15, 40};
            sensor.run(sensor.frame(0), sensor.calibration().bands / 2);
            verifyFrame(sensor, 0);
            const Reconstructor& dark = sensor.run(sensor.frame(0.8));
            QVERIFY(dark.spotTotals().mostlyDark());
            QVERIFY(std::ranges::all_of(dark.result().values, [](float value) { return std::isnan(value); }));
            verifyFrame(sensor, 0);
        }
    }
};

[[maybe_unused]] const bool kCentroids = registerSuite<CentroidsTest>("centroids", Runs::AlsoOnGpu);

} // namespace kiloloop::test

#include "centroids_test.moc"
