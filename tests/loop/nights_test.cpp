#include "core/random.h"
#include "support/suite.h"
#include "tuning/offline_loop.h"

#include <complex>
#include <numbers>

namespace kiloloop::test {

/// The controller and its tuner on random nights, with time stepped.
class NightsTest : public QObject {
    Q_OBJECT

    static constexpr std::size_t kModes = 8;
    static constexpr std::size_t kFrames = 16000;
    static constexpr std::size_t kLastFrames = 5000;

    struct Weather {
        /// In cycles a frame.
        double wind = 0;
        double vibration = 0;
        float vibrationRms = 0;
        float noise = 0;
        float opticalGain = 1;
    };

    struct Night {
        explicit Night(std::uint64_t number) : seed(randomSequence(number)) {
            auto uniform = [next = seed](double low, double high) mutable {
                return std::lerp(low, high, (randomUniform(next++) + 1) / 2);
            };

            givenDelay = uniform(1.5, 3);
            trueDelay = givenDelay + uniform(-0.5, 0.5);
            for (Weather& each : weather) {
                each = {std::exp(uniform(std::log(3e-4), std::log(6e-3))), uniform(0.01, 0.15),
                        static_cast<float>(std::max(uniform(-0.1, 0.1), 0.0)),
                        static_cast<float>(std::exp(uniform(std::log(1e-3), std::log(0.5)))),
                        static_cast<float>(uniform(0.4, 1.3))};
            }
            change = static_cast<std::size_t>(uniform(0, 7000));
        }

        std::uint64_t seed;
        double givenDelay = 0;
        double trueDelay = 0;
        /// Everything changes at once, at that frame.
        std::array<Weather, 2> weather;
        std::size_t change = 0;
    };

    struct Errors {
        double atTheEnd = 0;
        double largest = 0;
    };

    static Errors run(const Night& night, Tuning tuning) {
        OfflineLoop loop{{.gains = std::vector(kModes, 0.3F),
                          .leaks = std::vector(kModes, 0.01),
                          .delay = night.givenDelay,
                          .tuning = tuning}};
        const FractionalDelay delay{night.trueDelay};
        // Each mode's turbulence is noise through three low-pass stages, and the first also has a ringing line.
        std::array<std::array<double, 3>, kModes> air{};
        std::complex<double> line;
        std::uint64_t draws = randomSequence(night.seed);
        std::vector<float> measured(kModes);
        Errors errors;
        for (std::size_t frame = 0; frame < kFrames; ++frame) {
            const Weather& now = night.weather[frame < night.change ? 0 : 1];
            line = line * std::polar(0.998, 2 * std::numbers::pi * now.vibration) + 0.09 * randomNormal(draws++);
            for (std::size_t mode = 0; mode < kModes; ++mode) {
                const double rate = 2 * std::numbers::pi * now.wind * (1 + static_cast<double>(mode) / 2);
                double input = randomNormal(draws++) * std::sqrt(16 / (3 * rate)) / static_cast<double>(1 + mode);
                for (double& stage : air[mode]) input = stage += rate * (input - stage);
                const double error = input + (mode == 0 ? now.vibrationRms * line.real() : 0) + loop.shown(mode, delay);
                measured[mode] = static_cast<float>(now.opticalGain * error) + now.noise * randomNormal(draws++);
                errors.atTheEnd += frame >= kFrames - kLastFrames ? error * error : 0;
                errors.largest = std::max(errors.largest, std::abs(error));
            }
            loop.step(measured);
        }
        errors.atTheEnd = std::sqrt(errors.atTheEnd);
        return errors;
    }

private slots:
    void tuningNeverDivergesAndNeverEndsMuchWorseThanTheDefault() {
        const int nights = qEnvironmentVariableIsSet("KILOLOOP_NIGHTS")
                               ? qEnvironmentVariableIntValue("KILOLOOP_NIGHTS")
                           : kSanitized ? 4
                                        : 100;
        std::map<Tuning, std::vector<double>> ratios;
        double worstPeak = 0;
        for (int number = 0; number < nights; ++number) {
            const Night night{static_cast<std::uint64_t>(number)};
            const Errors plain = run(night, Tuning::Off);
            for (const Tuning tuning : {Tuning::Gains, Tuning::Predict}) {
                const Errors tuned = run(night, tuning);
                const double ratio = ratios[tuning].emplace_back(tuned.atTheEnd / plain.atTheEnd);
                worstPeak = std::max(worstPeak, tuned.largest / plain.largest);
                QVERIFY2(ratio < 1.05, qPrintable(QString{"Night %1 ends at %2."}.arg(number).arg(ratio)));
            }
        }
        for (auto& [tuning, all] : ratios) {
            std::ranges::sort(all);
            qInfo("%s: median %.2f, worst %.3f; peak %.1f.",
                  std::string{kTuningNames[static_cast<std::size_t>(tuning)]}.c_str(), all[all.size() / 2], all.back(),
                  worstPeak);
            VERIFY_BELOW(all[all.size() / 2], 0.95);
        }
        VERIFY_BELOW(worstPeak, 10);
    }

    void aGivenFilterOfOneTapIsTakenUpWhereThereIsOnlyNoise() {
        FilterBank given{1, 1};
        given.set(0, {{0x1p-10}, {1}});
        OfflineLoop loop{{.gains = {0.3F},
                          .leaks = {0.01},
                          .filters = std::make_shared<const FilterBank>(given),
                          .delay = 1,
                          .tuning = Tuning::Gains}};
        bool taken = false;
        std::uint64_t draws = randomSequence(1);
        for (std::size_t frame = 0; frame < kFrames && !taken; ++frame) {
            loop.step(std::array{loop.shown(0, FractionalDelay{1}) + randomNormal(draws++)});
            taken = loop.tuner()->filters()[0] == given[0];
        }
        QVERIFY(taken);
    }
};

[[maybe_unused]] const bool kNights = registerSuite<NightsTest>("nights");

} // namespace kiloloop::test

#include "nights_test.moc"
