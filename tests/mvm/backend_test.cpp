#include "mvm/device_set.h"
#include "support/numbers.h"
#include "support/suite.h"

namespace kiloloop::test {

/// One suite for every backend, against float64.
class BackendTest : public QObject {
    Q_OBJECT

    using Kinds = std::vector<BackendKind>;

    /// A spec on the row's backends, with a buffer of its own for frames.
    class Trial {
    public:
        Trial(std::span<const float> matrix, std::size_t columns,
              const std::function<void(MvmSpec&, PixelTerms&)>& adjust = {}, Precision precision = Precision::F32) {
            QFETCH_GLOBAL(const Kinds, kinds);
            PixelTerms terms{columns};
            m_spec.matrix = std::make_shared<Matrix>(
                Matrix::Source{"m", matrix, matrix.size() / columns, columns, false, {}, false, precision});
            if (adjust) adjust(m_spec, terms);
            m_spec.pixels = std::make_shared<PixelTerms>(terms);
            m_memory->resize(std::max<std::size_t>(8 * columns, 2 << 20));
            m_spec.source = {m_spec.source.type, *m_memory, 0, sizeOf(m_spec.source.type) * m_spec.bandColumns(),
                             m_memory};
            std::vector<MatrixReconstructor::Member> members;
            for (const BackendKind kind : kinds) {
                const ThreadPool::Options pool{.size = kinds.size() > 1 ? 2U : 1U, .callerWorks = members.empty()};
                members.push_back({makeBackend(kind, kind == BackendKind::Cpu ? DeviceId{} : DeviceId{0}, {pool}),
                                   1.0 + static_cast<double>(members.size())});
            }
            m_reconstructor = std::make_unique<MatrixReconstructor>(m_spec, members);
            m_reconstructor->enter();
        }
        ~Trial() { m_reconstructor->leave(); }

        Reconstructor& reconstructor() { return *m_reconstructor; }
        /// Sends that many of its bands, by default all.
        Values run(std::span<const float> frame, double flux = 1, unsigned bands = UINT_MAX) {
            encodePixels(frame, m_spec.source.type, m_memory->data());
            for (unsigned band = 0; band < std::min(bands, m_spec.bands); ++band) {
                m_reconstructor->submit({band, band, flux});
                m_reconstructor->awaitInput();
                if (!m_reconstructor->complete()) throw std::runtime_error{m_reconstructor->fault()};
            }
            m_reconstructor->maintain();
            return {m_reconstructor->result().values.begin(), m_reconstructor->result().values.end()};
        }

    private:
        MvmSpec m_spec;
        std::shared_ptr<AlignedVector<std::byte>> m_memory = std::make_shared<AlignedVector<std::byte>>();
        std::unique_ptr<Reconstructor> m_reconstructor;
    };

    static bool hasHalves() {
        QFETCH_GLOBAL(const Kinds, kinds);
        return std::ranges::count(kinds, BackendKind::Cublas) == 0;
    }

    /// A frame's normalised light less the reference, as the trial below sets it up.
    static Exact lessReference(const Values& frame, const Values& reference) {
        Exact vector = exact(frame);
        const double flux = std::reduce(vector.begin(), vector.end()) - 20.0 * static_cast<double>(frame.size());
        for (std::size_t i = 0; i < vector.size(); ++i) vector[i] = (vector[i] - 20) / flux + reference[i];
        return vector;
    }

private slots:
    void initTestCase_data() {
        using enum BackendKind;
        QTest::addColumn<Kinds>("kinds");
        if (!onGpu()) {
            QTest::newRow("cpu") << Kinds{Cpu};
            QTest::newRow("cpu twice, two threads each") << Kinds{Cpu, Cpu};
            return;
        }
        QTest::newRow("resident") << Kinds{Resident};
        QTest::newRow("cublas") << Kinds{Cublas};
        QTest::newRow("resident twice") << Kinds{Resident, Resident};
        QTest::newRow("all three") << Kinds{Resident, Cpu, Cublas};
    }

    void anyShapeMatchesFloat64() {
        std::vector<std::pair<std::size_t, std::size_t>> shapes{{1, 1},      {1, 7},     {7, 1},     {2, 3},
                                                                {17, 31},    {240, 496}, {97, 2053}, {1009, 211},
                                                                {3, 200003}, {70001, 5}, {613, 5003}};
        if (onGpu()) shapes.insert(shapes.end(), {{2500, 1200}, {1201, 14401}, {5, 6'000'011}, {4'000'037, 3}});
        for (const auto& [rows, columns] : shapes) {
            const Values matrix = randomValues(rows * columns, rows, 1, rows < 6 ? 1 : 0);
            for (const Precision precision : {Precision::F32, Precision::F16}) {
                if (precision == Precision::F16 && !hasHalves()) continue;
                Trial trial{matrix, columns, {}, precision};
                for (std::uint64_t seed = 0; seed < 3; ++seed) {
                    // A few sums of random signs could cancel, and make any error look large.
                    const Values frame = randomValues(columns, seed + 100, 1, rows < 6 ? 1 : 0);
                    const double error = relativeError(trial.run(frame), extracted(matrix, exact(frame)));
                    QVERIFY2(error < (precision == Precision::F32 ? 1e-5 : 1e-3),
                             qPrintable(QString{"%1x%2: %3"}.arg(rows).arg(columns).arg(error)));
                }
            }
        }
    }

    void halvesKeepRowsOfAnySize() {
        if (!hasHalves()) QSKIP("cuBLAS has no half precision.");
        for (const float size : {1e-5F, 1e-20F, 1e12F}) {
            const Values matrix = randomValues(50UL * 999, 1, size);
            const Values frame = randomValues(999, 2);
            VERIFY_BELOW(
                relativeError(Trial{matrix, 999, {}, Precision::F16}.run(frame), extracted(matrix, exact(frame))),
                1e-3);
        }
    }

    void everyPixelTypeIsCalibratedAndMaskedPixelsAreLeftOut() {
        constexpr std::size_t kPixels = 4099;
        const Values matrix = randomValues(11 * kPixels, 1);
        for (int code = 1; code <= static_cast<int>(PixelType::F16); ++code) {
            const auto type = static_cast<PixelType>(code);
            if (isComplex(type)) continue;
            Trial trial{matrix, kPixels, [&](MvmSpec& spec, PixelTerms& terms) {
                            spec.source.type = type;
                            spec.alpha = 3;
                            spec.flux = Flux::Given;
                            std::ranges::fill(terms.dark, 10);
                            std::ranges::fill(terms.reference, -1);
                            terms.weight[5] = 0;
                        }};
            Values frame = randomValues(kPixels, code, 50, 60);
            Exact vector;
            for (float& pixel : frame) vector.push_back(3 * ((pixel = std::round(pixel)) - 10) / 8.0 - 1);
            frame[5] = NAN;
            vector[5] = -1;
            VERIFY_BELOW(relativeError(trial.run(frame, 8), extracted(matrix, vector)), 1e-5);
        }
    }

    void framesNearTheirReferenceKeepTheirDigits() {
        constexpr std::size_t kPixels = 14400;
        const Values matrix = randomValues(101 * kPixels, 1);
        const Values light = randomValues(kPixels, 2, 500, 1000);
        const double sum = std::reduce(light.begin(), light.end(), 0.0);
        Values reference;
        for (const float value : light) reference.push_back(static_cast<float>(-value / sum));
        for (const unsigned bands : {1, 8}) {
            Trial trial{matrix, kPixels, [&](MvmSpec& spec, PixelTerms& terms) {
                            spec.flux = Flux::Summed;
                            spec.bands = bands;
                            std::ranges::fill(terms.dark, 20);
                            terms.reference.assign(reference.begin(), reference.end());
                        }};
            // The flux creeps, and jumps.
            for (const float brightness : {1.0F, 1.01F, 1.2F, 30.0F, 0.5F, 0.5F}) {
                Values frame = randomValues(kPixels, 3, 0.01F, 1);
                for (std::size_t i = 0; i < kPixels; ++i) frame[i] = 20 + brightness * light[i] * frame[i];
                trial.run(Values(kPixels, 1e6), 1, bands / 2); // A frame that is given up leaves nothing behind.
                VERIFY_BELOW(relativeError(trial.run(frame), extracted(matrix, lessReference(frame, reference))), 1e-4);
            }
            QVERIFY(std::isnan(trial.run(Values(kPixels, 20))[0]));
            // A frozen camera is known by results that repeat to the last bit.
            trial.run(light);
            const Values frozen = randomValues(kPixels, 4, 500, 1010);

            const Values second = trial.run(frozen);
            QCOMPARE(trial.run(frozen), second);
        }
    }

    void theControllerAndTheModesFollowTheProduct() {
        for (const auto& [modes, pixels, actuators, bands] : {std::array<std::size_t, 4>{1, 1, 1, 1},
                                                              {13, 42, 0, 1},
                                                              {13, 42, 29, 3},
                                                              {301, 3000, 1003, 2},
                                                              {601, 4001, 707, 1},
                                                              {97, 9000, 50, 1},
                                                              {40001, 12, 0, 2}}) {
            const Values matrix = randomValues(modes * pixels, 1);
            const Values shapes = randomValues(modes * actuators, 2);
            Trial trial{matrix, pixels, [&, m = modes, a = actuators, b = bands](MvmSpec& spec, PixelTerms&) {
                            spec.control = true;
                            spec.bands = b;
                            if (a != 0)
                                spec.modes = std::make_shared<Matrix>(Matrix::Source{"modes", shapes, a, m, true});
                        }};
            for (std::uint64_t seed = 0; seed < 3; ++seed) {
                Values frame = randomValues(pixels, seed + 10);
                const Exact residual = extracted(matrix, exact(frame));
                std::vector<ModeTerms> terms;
                Exact applied;
                for (const float held : randomValues(modes, seed + 20)) {
                    applied.push_back(std::clamp(held - 0.25 * residual[terms.size()], -2.0, 3.0));
                    terms.push_back({held, 0.25F, {-2, 3}});
                }
                trial.reconstructor().setTerms(terms);
                VERIFY_BELOW(relativeError(trial.run(frame), actuators != 0 ? expanded(shapes, applied) : applied),
                             1e-5);
                VERIFY_BELOW(relativeError(trial.reconstructor().result().residual, residual), 1e-5);
                VERIFY_BELOW(relativeError(trial.reconstructor().result().applied, applied), 1e-5);
                frame[0] = HUGE_VALF;
                QVERIFY(std::isnan(trial.run(frame)[0])); // Never the limit.
            }
        }
    }

    void framesAreRightAcrossPausesAndInterruptions() {
        if (!onGpu()) QSKIP("Only a GPU's kernel leaves and returns.");
        for (const auto& [columns, bands] : {std::pair{500UL, 1U}, std::pair{5000UL, 1U}, std::pair{1500UL, 3U}}) {
            const Values matrix = randomValues(300 * columns, 1);
            const std::array frames{randomValues(columns, 2), randomValues(columns, 3), randomValues(columns, 4)};
            const std::array answers{extracted(matrix, exact(frames[0])), extracted(matrix, exact(frames[1])),
                                     extracted(matrix, exact(frames[2]))};
            Trial trial{matrix, columns, [b = bands](MvmSpec& spec, PixelTerms&) { spec.bands = b; }};
            std::this_thread::sleep_for(400ms);
            const std::jthread nuisance{[](const std::stop_token& stop) {
                for (; !stop.stop_requested(); std::this_thread::sleep_for(100us))
                    GpuContext::of(0).smAllocator().clear();
            }};
            for (std::size_t i = 0; i < 3000; ++i)
                VERIFY_BELOW(relativeError(trial.run(frames[i % 3]), answers[i % 3]), 1e-5);
        }
    }

    void autoNeverChoosesCublasForHalfPrecision() {
        const GpuInfo withDisplay{.limitsKernels = true};
        QCOMPARE(automaticBackends({}, Precision::F16, false), Kinds{BackendKind::Resident});
        QCOMPARE(automaticBackends(withDisplay, Precision::F32, false), Kinds{BackendKind::Cublas});
        VERIFY_REFUSED(automaticBackends(withDisplay, Precision::F16, false), "drives a display");
    }

    void moreThanTwoToThe31Elements() {
        QFETCH_GLOBAL(const Kinds, kinds);
        if (kinds.size() > 1) QSKIP("Split among devices, no share is that large.");
        if (!qEnvironmentVariableIsSet("KILOLOOP_LARGE_TESTS")) QSKIP("It needs 20 GB; set KILOLOOP_LARGE_TESTS.");
        constexpr std::size_t kRows = 2100;
        constexpr std::size_t kColumns = 1 << 20;
        AlignedVector<float> matrix(kRows * kColumns);
        const Values frame = randomValues(kColumns, 1);
        Exact wanted;
        for (std::size_t row = 0; row < kRows; ++row) {
            matrix[row * kColumns + kColumns - 1 - row] = 2;
            wanted.push_back(2 * frame[kColumns - 1 - row]);
        }
        VERIFY_BELOW(relativeError(Trial{matrix, kColumns}.run(frame), wanted), 1e-5);
    }
};

[[maybe_unused]] const bool kBackend = registerSuite<BackendTest>("backend", Runs::AlsoOnGpu);

} // namespace kiloloop::test

#include "backend_test.moc"
