#include "loop/building/calibrate_law.h"
#include "core/error.h"
#include "core/text.h"
#include "loop/building/image_checks.h"

namespace kiloloop {

namespace {

std::vector<double> leaksOf(const LoopSettings& settings, std::size_t modes) {
    const std::span<const float> leaks = checkedImage(settings, Role::Leak, {modes}, "the vector of coefficients");
    if (leaks.empty()) return std::vector<double>(modes, settings.leak);
    if (const auto wrong = std::ranges::find_if(leaks, [](float leak) { return leak < 0 || leak > 1; });
        wrong != leaks.end())
        throw SetupError{fmt::format("{} is {} for mode {}, but must be from 0 to 1.", settings.describe(Role::Leak),
                                     *wrong, wrong - leaks.begin())};
    return {leaks.begin(), leaks.end()};
}

/// One of the two lists of each mode's filter.
class Taps {
public:
    Taps(const LoopSettings& settings, Role role, const std::vector<double>& list, std::size_t modes)
        : m_values(list), m_count(list.size()) {
        const Image* image = settings.image(role);
        if (image == nullptr) return;
        const Shape& shape = image->shape;
        const std::span<const float> values = checkedImage(settings, role, shape, {});
        m_values.assign(values.begin(), values.end());
        m_count = shape[0];
        const bool shared = m_count == shape.elements();
        if (m_count <= Filter::kMaxTaps &&
            (shared ? m_count != modes || modes == 1 || shape.rank() > 1 : shape.elements() == m_count * modes))
            return;
        throw SetupError{fmt::format("{} is {}, but must have a list of at most {} taps for each of {} modes.",
                                     settings.describe(role), shape.text(), Filter::kMaxTaps, modes),
                         "In numpy, that is (modes, taps), or (1, taps) for all alike."};
    }

    std::size_t count() const { return m_count; }

    std::vector<double> of(std::size_t mode, const std::vector<double>& otherwise) const {
        const std::span<const double> taps =
            std::span{m_values}.subspan(m_values.size() == m_count ? 0 : mode * m_count, m_count);
        return taps.empty() ? otherwise : std::vector<double>(taps.begin(), taps.end());
    }

private:
    std::vector<double> m_values;
    std::size_t m_count;
};

std::shared_ptr<const FilterBank> filtersOf(const LoopSettings& settings, const LawCalibration& law,
                                            std::span<const float> factors) {
    const Taps numerator{settings, Role::Numerator, settings.numerator, law.modes()};
    const Taps denominator{settings, Role::Denominator, settings.denominator, law.modes()};
    if (numerator.count() + denominator.count() == 0) return nullptr;
    FilterBank bank{law.modes(), std::max<std::size_t>({numerator.count(), denominator.count(), 2})};
    for (std::size_t mode = 0; mode < law.modes(); ++mode) {
        const double factor = mode >= settings.activeModes.value_or(law.modes()) ? 0
                              : factors.empty()                                  ? 1
                                                                                 : factors[mode];
        Filter filter{numerator.of(mode, {settings.gain}), denominator.of(mode, law.integrator(mode).denominator)};
        if (filter.denominator[0] == 0)
            throw SetupError{fmt::format("The 'denominator' of mode {} begins with 0.", mode),
                             "It usually begins with 1."};
        filter.normalize(factor);
        bank.set(mode, factor != 0 ? filter : law.integrator(mode));
    }
    return std::make_shared<const FilterBank>(std::move(bank));
}

void requireCanBeTuned(const LoopSettings& settings, std::optional<double> delay) {
    if (!delay)
        throw SetupError{"'tuning' needs 'delay', and the matrix's header has none.",
                         "Measure it with 'kiloloop latency', and set it."};
    if (*delay > LawCalibration::kMaxTunedDelay)
        throw SetupError{
            fmt::format("'tuning' is for a 'delay' of at most {} frames.", LawCalibration::kMaxTunedDelay)};
    if (settings.every != 1)
        throw SetupError{"'tuning' is for a loop that steps with every frame.", "Remove it, or 'every'."};
}

} // namespace

LawCalibration calibrateLaw(const LoopSettings& settings, std::vector<float> gains, std::span<const float> factors) {
    LawCalibration law{.gains = std::move(gains),
                       .delay = settings.delayInForce(),
                       .tuning = settings.tuning,
                       .maxGain = settings.maxGain};
    law.leaks = leaksOf(settings, law.modes());
    law.filters = filtersOf(settings, law, factors);
    if (law.tuning != Tuning::Off) requireCanBeTuned(settings, law.delay);
    return law;
}

} // namespace kiloloop
