#include "mvm/matrix_reconstructor.h"

#include "math/pixel.h"
#include "mvm/cpu/frame_kernels.h"

#include <algorithm>
#include <numeric>

namespace kiloloop {
namespace {

/// A guess further off than this would cost the precision that subtracting first has won.
constexpr double kWorstGuess = 1.25;
/// A guess that is closer than this is kept, so that a frozen camera's frames give the same result to the last bit.
constexpr double kGoodGuess = 1.05;

bool isWithin(double factor, double guess, double flux) {
    return guess < factor * flux && flux < factor * guess;
}

bool isUsable(double flux) {
    return std::isfinite(scaleFor(1, flux));
}

} // namespace

MatrixReconstructor::MatrixReconstructor(MvmSpec spec, std::span<const Member> members)
    : m_spec(std::move(spec)), m_light(m_spec.matrix->columns()), m_calibrated(m_light.size() + kVectorOverread),
      m_values(m_spec.outputs()), m_term(m_values.size()), m_residual(m_spec.control ? m_spec.matrix->rows() : 0),
      m_applied(m_spec.modes ? m_residual.size() : 0), m_times(members.size()),
      m_result{m_values, m_residual, m_spec.control && !m_spec.modes ? m_values : m_applied},
      m_guessedFlux(m_spec.flux == Flux::None ? 1 : NAN) {
    const Matrix& matrix = *m_spec.matrix;
    const bool mayRead =
        std::ranges::all_of(members, [](const Member& each) { return !each.backend || each.backend->readsPixels(); });
    const bool guesses = m_spec.bands > 1 ? m_spec.flux != Flux::None : m_spec.flux == Flux::Summed && mayRead;
    const std::vector<float> ofReference =
        guesses ? matrix.times(m_spec.pixels->reference) : std::vector<float>(matrix.rows());
    const double allSpeed = std::transform_reduce(members.begin(), members.end(), 0.0, std::plus{},
                                                  [](const Member& member) { return member.speed; });
    double speedSoFar = 0;
    Range range;
    for (std::size_t index = 0; index < members.size(); ++index) {
        speedSoFar += members[index].speed;
        range = {range.end, std::llround(static_cast<double>(matrix.rows()) * speedSoFar / allSpeed)};
        if (range.size() == 0 || !members[index].backend) continue;
        const auto mine = [&](auto all) { return all.subspan(range.begin, range.size()); };
        Part part{members[index].backend, nullptr, index, range, {}};
        part.partition = part.backend->prepare({m_spec, range, mine(std::span{ofReference})});
        if (m_spec.control) part.result = {{}, mine(m_result.residual), mine(m_result.applied)};
        part.result.values = !m_spec.modes ? mine(m_result.values) : m_parts.empty() ? m_values : std::span{m_term};
        m_devicesRead = m_devicesRead && part.partition->readsSource();
        m_parts.push_back(std::move(part));
    }
}

void MatrixReconstructor::enter() noexcept {
    for (const Part& part : m_parts) part.partition->enter();
}

void MatrixReconstructor::leave() noexcept {
    for (const Part& part : m_parts) part.partition->leave();
}

void MatrixReconstructor::maintain() noexcept {
    for (const Part& part : m_parts) part.partition->maintain();
}

void MatrixReconstructor::setTerms(std::span<const ModeTerms> terms) noexcept {
    for (const Part& part : m_parts)
        part.partition->setTerms(terms.subspan(part.coefficients.begin, part.coefficients.size()));
}

void MatrixReconstructor::submit(const FrameBand& band) noexcept {
    if (m_devicesRead) {
        m_band = band;
        if (m_spec.flux == Flux::Summed) m_band.flux = m_guessedFlux;
        return start(m_band);
    }
    const Instant begun = Clock::now();
    const FrameBand ready = calibrate(band);
    m_calibrateTime = Clock::now() - begun;
    if (m_fault == nullptr) start(ready);
}

void MatrixReconstructor::scaleBand(unsigned index, double flux) noexcept {
    const std::size_t first = index * m_spec.bandColumns();
    scaleLight(&m_light[first], PixelScale{scaleFor(m_spec.alpha, flux)}, &m_spec.pixels->reference[first],
               {&m_calibrated[first], m_spec.bandColumns()});
}

// A band cannot wait for the frame's flux, so it is scaled by an earlier frame's, and the product is corrected.
FrameBand MatrixReconstructor::calibrate(const FrameBand& band) noexcept {
    const PixelTerms& terms = *m_spec.pixels;
    const std::size_t first = band.index * m_spec.bandColumns();
    if (band.index == 0) m_lightSoFar = 0;
    const std::span light{&m_light[first], m_spec.bandColumns()};
    decodeLight(m_spec.source.type, m_spec.source.slice(band.slice), &terms.dark[first], &terms.weight[first], light);
    if (m_spec.flux == Flux::Summed) m_lightSoFar += sumLight(light);
    FrameBand ready{.index = band.index, .calibrated = m_calibrated.data()};
    if (band.index + 1 < m_spec.bands) {
        scaleBand(band.index, m_guessedFlux);
        return ready;
    }

    const double flux = m_spec.flux == Flux::Summed ? m_lightSoFar : band.flux;
    if (m_spec.bands > 1 && isWithin(kWorstGuess, m_guessedFlux, flux)) {
        ready.fluxExcess = fluxExcess(m_guessedFlux, flux);
        scaleBand(band.index, m_guessedFlux);
    } else {
        for (unsigned earlier = 0; earlier < band.index && m_fault == nullptr; ++earlier) {
            scaleBand(earlier, flux);
            start({.index = earlier, .calibrated = m_calibrated.data()});
            complete();
        }
        scaleBand(band.index, flux);
    }
    noteFlux(flux);
    return ready;
}

void MatrixReconstructor::noteFlux(double flux) noexcept {
    if (isUsable(flux) && !isWithin(kGoodGuess, m_guessedFlux, flux)) m_guessedFlux = flux;
}

void MatrixReconstructor::start(const FrameBand& band) noexcept {
    m_lastBand = band.index + 1 == m_spec.bands;
    for (const Part& part : m_parts) part.partition->submit(band);
}

// Devices that sum the light themselves do not wait for it either. After a bad guess, they are given the frame again.
void MatrixReconstructor::awaitInput() noexcept {
    for (const Part& part : m_parts) part.partition->awaitInput();
    if (!m_devicesRead || m_spec.flux != Flux::Summed) return;
    const double flux = m_parts.front().partition->light();
    noteFlux(flux);
    if (!isUsable(flux) || isWithin(kWorstGuess, m_band.flux, flux) || !complete()) return;
    m_band.flux = flux;
    start(m_band);
    for (const Part& part : m_parts) part.partition->awaitInput();
}

bool MatrixReconstructor::complete() noexcept {
    for (Part& part : m_parts) {
        // Even after a fault: a CPU partition's threads must be joined.
        if (!part.partition->complete(part.result)) m_fault = part.partition->fault();
        if (m_lastBand && part.result.values.data() == m_term.data()) addTo(m_values, m_term.data());
    }
    if (m_spec.spots && m_lastBand && spotTotals().mostlyDark()) {
        for (AlignedVector<float>* spoilt : {&m_values, &m_residual, &m_applied}) std::ranges::fill(*spoilt, NAN);
    }
    return m_fault == nullptr;
}

std::span<const DeviceTimes> MatrixReconstructor::deviceTimes() noexcept {
    for (const Part& part : m_parts) m_times[part.member] = part.partition->times();
    return m_times;
}

} // namespace kiloloop
