#include "calibration/spectrum.h"
#include "support/site.h"
#include "support/suite.h"

#include <numbers>

namespace kiloloop::test {

class ControllerTest : public QObject {
    Q_OBJECT

private slots:

    void initTestCase_data() { addPlacements(); }

    void itMatchesAFloat64ModelFrameByFrameWhileItsSettingsChange() {
        Site site;
        const Values matrix = randomValues(6UL * 50, 1, 0.2F);
        const Values modes = randomValues(6UL * 20, 2);
        const Values offset = randomValues(20, 3, 0.1F);
        const Values gains = randomValues(6, 4, 0.5F, 1);
        site.writeImage("cm.fits", {50, 6}, matrix);
        site.writeImage("modes.fits", {5, 4, 6}, modes);
        site.writeImage("offset.fits", {5, 4}, offset);
        site.writeImage("gains.fits", {6}, gains);
        site.create("in", {50});
        site.start(mainLoop(
            "control", "matrix = 'cm.fits'\nmodes = 'modes.fits'\noffset = 'offset.fits'\nmodal_gains = 'gains.fits'\n"
                       "stroke = 100\nlimit = [-0.4, 0.6]\nmax_gain = 2\nstale_seconds = 100"));
        site.ask("close");
        site.ask("zero");
        Exact state(6);
        for (std::size_t frame = 0; frame < 90; ++frame) {
            if (frame == 30) site.set({{"gain", 0.7}, {"leak", 0.2}});
            if (frame == 60) site.set({{"active_modes", 4}, {"limit", 0.25}});
            const Values input = randomValues(50, 100 + frame);
            const Exact residual = extracted(matrix, exact(input));
            for (std::size_t mode = 0; mode < 6; ++mode) {
                const double gain = frame < 30 ? 0.3 : frame >= 60 && mode >= 4 ? 0 : 0.7;
                const double wanted = (frame < 30 ? 0.99 : 0.8) * state[mode] - gain * gains[mode] * residual[mode];
                state[mode] = frame < 60 ? std::clamp(wanted, -0.4, 0.6) : std::clamp(wanted, -0.25, 0.25);
            }
            Exact command = expanded(modes, state);
            for (std::size_t i = 0; i < command.size(); ++i) command[i] += offset[i];
            VERIFY_BELOW(relativeError(site.step(input), command), 1e-5);
            VERIFY_BELOW(relativeError(site.read("main_residual"), residual), 1e-5);
            VERIFY_BELOW(relativeError(site.read("main_applied"), state), 1e-5);
        }
    }

    void clippingDoesNotWindItUp() {
        for (const char* modes : {"", "modes = 'modes.fits'"}) {
            Site site;
            site.writeImage("cm.fits", {2, 2}, Values{1, 0, 0, 1});
            site.writeImage("modes.fits", {2, 2}, Values{1, 0, 0, 1});
            site.create("in", {2});
            site.start(mainLoop(
                "control",
                std::string{
                    "matrix = 'cm.fits'\nstroke = 1\ngain = 0.5\nleak = 0\nstale_seconds = 100\nmax_step = 'none'\n"} +
                    modes));
            site.ask("close");
            for (int frame = 0; frame < 50; ++frame) site.step(Values{static_cast<float>(-10 - frame), 0});
            QCOMPARE(site.read("out"), (Values{1, 0}));
            VERIFY_BELOW(relativeError(site.step(Values{1, 0}), {0.5, 0}), 1e-4);
        }
    }

    /// The test is the plant, so the delay is exact.
    void itsRejectionIsThatOfTheTransferFunction() {
        const Filter model = Filter::integrator(0.4, 0.05);
        constexpr std::size_t kLength = 64;
        constexpr std::array<std::size_t, 3> kBins{2, 8, 20};
        Site site;
        site.writeImage("cm.fits", {1}, Values{1});
        site.create("in", {1});
        site.start(
            mainLoop("control", "matrix = 'cm.fits'\nstroke = 100\ngain = 0.4\nleak = 0.05\nstale_seconds = 100"));
        site.ask("close");
        Values disturbance;
        Values residual;
        Values commands(2);
        for (std::size_t frame = 0; frame < 3 * kLength; ++frame) {
            float sum = 0;
            for (const std::size_t bin : kBins)
                sum += static_cast<float>(std::sin(2 * std::numbers::pi * static_cast<double>(bin * frame) / kLength));
            disturbance.push_back(sum);
            commands.push_back(site.step(Values{residual.emplace_back(sum + commands[frame])})[0]);
        }
        const std::vector<double> open = powerSpectrum(std::span{disturbance}.subspan(kLength), kLength);
        const std::vector<double> closed = powerSpectrum(std::span{residual}.subspan(kLength), kLength);
        VERIFY_BELOW(std::abs(std::reduce(open.begin(), open.end()) / kLength - 1.5), 1e-3);
        for (const std::size_t bin : kBins)
            VERIFY_BELOW(
                std::abs(closed[bin] / open[bin] / model.rejection({.delay = 2}, static_cast<double>(bin) / kLength) -
                         1),
                1e-3);
    }

    void nothingWindsUpWhereUnwindingTakesSeveralFrames() {
        constexpr std::size_t kSize = 1024;
        Site site;
        // Each mode moves two neighbours, so that no coefficient is simply an actuator.
        Values modes(kSize * kSize);
        for (std::size_t mode = 0; mode < kSize; ++mode) {
            modes[mode * kSize + mode] = mode % 2 == 0 ? 1 : -1;
            modes[mode * kSize + (mode ^ 1)] = 1;
        }
        site.writeImage("modes.fits", {kSize, kSize}, modes);
        site.create("in", {kSize});
        site.start(mainLoop("control",
                            "matrix = 'modes.fits'\nmodes = 'modes.fits'\nalpha = 0.5\ngain = 1\nleak = 0\nstroke "
                            "= 1\nmax_step = 'none'\nsaturated_fraction = 2\nstale_seconds = 100"));
        site.ask("close");
        Exact wanted(kSize);
        for (std::uint64_t frame = 0; frame < 40; ++frame) {
            Values residual = randomValues(kSize, frame);
            for (std::size_t i = 0; i < kSize; ++i) {
                residual[i] = 0.1F * residual[i] + (frame < 30 ? 0.5F : -0.3F);
                wanted[i] = std::clamp(wanted[i] - residual[i], -1.0, 1.0);
            }
            VERIFY_BELOW(relativeError(site.step(residual), wanted), 1e-4);
        }
    }

    void eachActuatorMayHaveItsOwnStrokeAndTheOffsetMayBeANumber() {
        Site site;
        site.writeImage("cm.fits", {3, 3}, Values{1, 0, 0, 0, 1, 0, 0, 0, 1});
        site.writeImage("ends.fits", {3, 2}, Values{-8, 0, 0, 8, 2, 0});
        site.writeImage("even.fits", {3}, Values{1, 2, 3});
        site.writeImage("far.fits", {3}, Values{0, 3, 0});
        site.create("in", {3});
        site.start(mainLoop("control", "matrix = 'cm.fits'\ngain = 1\nleak = 0\nstroke = 'ends.fits'\noffset = "
                                       "1\nmax_step = 'none'\nstale_seconds = 100"));
        VERIFY_CONTAINS(site.run({"load", "far.fits", "out"}).errors, "element 1");
        site.ask("zero");
        QCOMPARE(site.read("out"), (Values{1, 1, 0}));
        site.ask("close");
        QCOMPARE(site.step(Values{-4, -4, -4}), (Values{5, 2, 0}));
        QCOMPARE(site.step(Values{1, 1, 1}), (Values{4, 1, 0}));
        site.set({{"stroke", "even.fits"}});
        QCOMPARE(site.step(Values{9, 9, 9}), (Values{-1, -2, -3}));
        VERIFY_REFUSED(site.set({{"offset", 50}}), "beyond the stroke");
        VERIFY_REFUSED(site.set({{"offset", "0,5"}}), "decimal point");
    }
};

[[maybe_unused]] const bool kController = registerSuite<ControllerTest>("controller", Runs::AlsoOnGpu);

} // namespace kiloloop::test

#include "controller_test.moc"
