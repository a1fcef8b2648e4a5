#include "simulator/disturbance.h"
#include "calibration/geometry.h"
#include "calibration/measuring/poking_bench.h"
#include "core/text.h"
#include "core/threads.h"
#include "mvm/matrix.h"
#include "simulator/turbulence.h"
#include <numbers>
#include <numeric>

namespace kiloloop {

namespace {

constexpr double kActuatorsPerSecond = 12.5;
/// Peaks, as multiples of the rms. Turbulence is clipped a few times in a thousand, and a tone never.
constexpr double kPeakOfTurbulence = 3.5;
constexpr double kPeakOfTone = 3;
/// It fades in, so that it begins with no step.
constexpr double kFadeSeconds = 0.05;

/// Shapes on the real actuators, without piston, and with an rms of 1.
class UnitShapes {
public:
    explicit UnitShapes(const PokedMirror& mirror)
        : m_cells(mirror.actuators()),
          m_side(static_cast<parallel::Index>(
              hasGeometry(mirror.shape()) ? mirror.shape().squeezed()[0]
                                          : static_cast<std::size_t>(std::ceil(std::sqrt(mirror.shape().elements()))))),
          m_air({.outerScale = static_cast<double>(m_side), .wind = 1}), m_phase(mirror.shape().elements()),
          m_tip(m_phase) {
        for (const std::size_t cell : m_cells)
            m_tip[cell] = static_cast<float>(cell % static_cast<std::size_t>(m_side) + 1);
        const double tipRms = takeOutPiston(m_tip);
        for (float& value : m_tip) value = tipRms > 0 ? static_cast<float>(value / tipRms) : 1;
        constexpr int kPlaces = 256;
        double squares = 0;
        for (int place = 0; place < kPlaces; ++place)
            squares += sumOfSquares(turbulence(37.0 * place)) / static_cast<double>(m_cells.size() * kPlaces);
        m_scale = squares > 0 ? static_cast<float>(1 / std::sqrt(squares)) : 0;
    }

    std::span<const float> tip() const { return m_tip; }

    /// `blown` is in actuators.
    std::span<const float> turbulence(double blown) {
        std::vector<float> all(m_phase.size());
        m_air.sample(m_cpu, blown, m_side, all);
        for (const std::size_t cell : m_cells) m_phase[cell] = m_scale * all[cell];
        takeOutPiston(m_phase);
        return m_phase;
    }

private:
    /// Gives the rms that is left. The piston of a single actuator is all that it has, and stays.
    double takeOutPiston(std::span<float> shape) const {
        const auto count = static_cast<double>(m_cells.size());
        const double mean = count > 1 ? std::reduce(shape.begin(), shape.end(), 0.0) / count : 0;
        for (const std::size_t cell : m_cells) shape[cell] -= static_cast<float>(mean);
        return std::sqrt(sumOfSquares(shape) / count);
    }

    std::vector<std::size_t> m_cells;
    parallel::Index m_side;
    parallel::Executor m_cpu;
    Turbulence m_air;
    float m_scale = 1;
    std::vector<float> m_phase;
    std::vector<float> m_tip;
};

} // namespace

void playDisturbance(const StreamFolder& folder, PokeLimits limits, Disturbance disturbance, const Progress& progress) {
    if (!disturbance.toneHz && !disturbance.wind) disturbance.wind = 1;
    const double peak = disturbance.wind ? kPeakOfTurbulence : kPeakOfTone;
    limits.amplitude = peak * disturbance.rms;
    limits.mayBeClipped = true;
    std::optional<PokedMirror> mirror;
    try {
        mirror.emplace(folder, limits);
    } catch (const NotReady&) {
        throw;
    } catch (const SetupError& refusal) {
        throw SetupError{
            fmt::format("{} An rms of {:g} has peaks of {:g}.", refusal.what(), disturbance.rms, limits.amplitude)};
    }
    UnitShapes shapes{*mirror};
    const double each = (disturbance.wind && disturbance.toneHz ? std::sqrt(0.5) : 1) / peak;

    sharpenSleeps();
    const Duration period = fromSeconds(1 / disturbance.rateHz);
    const Instant begun = Clock::now();
    Instant nextCheck = begun;
    for (Instant now = begun; now - begun < disturbance.length && !progress.cancelled(); now = Clock::now()) {
        const double seconds = toSeconds(now - begun);
        const double size = each * std::min(seconds / kFadeSeconds, 1.0);
        Signal pattern(shapes.tip().size());
        if (disturbance.wind)
            addScaled(pattern, size, shapes.turbulence(kActuatorsPerSecond * *disturbance.wind * seconds));
        if (disturbance.toneHz)
            addScaled(pattern,
                      size * std::numbers::sqrt2 * std::sin(2 * std::numbers::pi * *disturbance.toneHz * seconds),
                      shapes.tip());
        for (float& value : pattern) value = std::clamp(value, -1.0F, 1.0F);
        if (now < nextCheck) {
            mirror->pokeQuickly(pattern);
        } else {
            mirror->poke(pattern, 1);
            nextCheck = now + 250ms;
        }
        std::this_thread::sleep_until(begun + ((now - begun) / period + 1) * period);
    }
}

} // namespace kiloloop
