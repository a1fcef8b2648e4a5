#include "loop/changes/change_policy.h"

#include "controller/basis_comparison.h"
#include "core/text.h"
#include "mvm/cpu/frame_kernels.h"
#include "mvm/cpu/row_kernels.h"

#include <algorithm>
#include <numbers>
#include <numeric>

namespace kiloloop {
namespace {

struct Change {
    const Calibration& before;
    const Calibration& after;
    /// Two streams cannot change at once, so their newest frames need not be meant for each other.
    bool fromStreams = false;
    const LoopMetrics& metrics;
};

bool replaced(const Change& change, Role role) {
    const LoopSettings& before = change.before.settings;
    const LoopSettings& after = change.after.settings;
    return before.image(role) != after.image(role) || before[role].kind != after[role].kind;
}

/// Of the pixels in use both before and after: how much more the same light counts.
double weightFactor(std::span<const float> before, std::span<const float> after) {
    double squares = 0;
    double cross = 0;
    for (std::size_t i = 0; i < before.size(); ++i) {
        squares += after[i] != 0 ? before[i] * before[i] : 0;
        cross += before[i] * after[i];
    }
    return squares > 0 ? cross / squares : 1;
}

void requireSameUnits(const Change& change, std::size_t sensor) {
    const SensorCalibration& old = *change.before.sensors[sensor];
    const SensorCalibration& next = *change.after.sensors[sensor];
    if (!old.pixels || !next.pixels || old.shape.elements() != next.shape.elements())
        throw UnsafeChange{"That would change what the loop measures."};
    const SensorSettings& before = change.before.settings.sensors[sensor];
    const SensorSettings& after = change.after.settings.sensors[sensor];
    const bool scaleFree = after.flux == Flux::Summed || next.spots;
    const double weights = weightFactor(old.pixels->weight, next.pixels->weight);
    const std::array<std::pair<const char*, bool>, 6> keys{
        {{"'normalize'", before.flux != after.flux || before.fluxStream != after.fluxStream},
         {"'normalize_modes'", change.before.settings.normalizeModes != change.after.settings.normalizeModes},
         {"'alpha'", before.alpha != after.alpha},
         {"'beta'", before.beta != after.beta && change.after.settings[{Role::Reference, sensor}]},
         {"'grid', 'pitch', 'origin' or 'slope_layout'", !before.lenslets.sameGeometry(after.lenslets)},
         {"That 'pixel_gain' or 'mask'", weights <= 0 || (!scaleFree && (weights < 0.5 || weights > 2))}}};
    for (const auto& [key, changed] : keys) {
        if (changed) throw UnsafeChange{fmt::format("{} would change the units of what the loop measures.", key)};
    }
}

[[noreturn]] void refuseUnlike(const Change& change, Role role, std::size_t image) {
    throw HalfOfBasis{fmt::format(
        "Image {} of {} is unlike the one in force, so it belongs {}.", image, change.after.settings.describe(role),
        role == Role::Modes ? "with another 'matrix'" : "to other modes, or has another sign")};
}

GainFactors requireWholeBasis(const Change& change) {
    const Basis& before = *change.before.controller->basis;
    const Basis& after = *change.after.controller->basis;
    if (&before == &after) return std::vector<double>(after.modeCount(), 1);
    const bool newMatrix = replaced(change, Role::Matrix);
    const bool newModes = replaced(change, Role::Modes);
    if (newModes && !newMatrix && !change.fromStreams) throw HalfOfBasis{"New 'modes' need their 'matrix'."};
    if (newMatrix || newModes) requirePairedHeaders(change.after.settings);

    StackLikeness matrix = compareMatrices(*before.matrix(), *after.matrix());
    const StackLikeness modes = compareModes(before, after);
    if (matrix.firstUnlike && modes.nearlySame) refuseUnlike(change, Role::Matrix, *matrix.firstUnlike);
    if (modes.firstUnlike && matrix.nearlySame) refuseUnlike(change, Role::Modes, *modes.firstUnlike);
    if (!matrix.firstUnlike && !modes.firstUnlike) {
        std::ranges::transform(matrix.factors, modes.factors, matrix.factors.begin(), std::multiplies{});
        return matrix.factors;
    }
    // Two files that the operator gives together are taken for a pair, unless their commands oppose the present ones.
    const CommandLikeness commands = compareCommands(before, after);
    if (commands.correlation < (change.fromStreams ? 0.5 : -0.5))
        throw HalfOfBasis{"Together, that 'matrix' and those 'modes' do not correct a frame as the ones in force do."};
    return std::vector<double>(after.modeCount(), commands.correlation > 0.5 ? commands.factor : 1);
}

/// An operator who turns the gain down must not be left to think that it had an effect.
void requireKeysHaveEffect(const LoopSettings& before, const LoopSettings& after) {
    const auto require = [&](bool changed, std::string_view key, Role role, const std::vector<double>& list) {
        if (changed && (after[role] || !list.empty()))
            throw UnsafeChange{fmt::format("'{}' has no effect while the loop has a '{}'. For the plain integrator, "
                                           "also set numerator=none denominator=none.",
                                           key, keyOf(role))};
    };
    require(before.gain != after.gain, "gain", Role::Numerator, after.numerator);
    require(before.leak != after.leak, "leak", Role::Denominator, after.denominator);
}

/// The sum of a denominator is the share of a steady command that the first step lets go, as a leak is.
void requireFiltersHoldTheShape(const LawCalibration& law) {
    for (std::size_t mode = 0; mode < law.modes(); ++mode) {
        const std::vector<double> taps = (*law.fixedFilters())[mode].denominator;
        if (const double leak = std::reduce(taps.begin(), taps.end()); leak < -1e-4 || leak > 1 + 1e-4)
            throw UnsafeChange{fmt::format("The 'denominator' of mode {} adds up to {:.3g}, which would make the "
                                           "mirror jump. That sum is its leak, and must be from 0 to 1.",
                                           mode, leak)};
    }
}

void requireStableFilters(const Change& change, std::span<const double> factors) {
    requireKeysHaveEffect(change.before.settings, change.after.settings);
    const bool sameSize = std::ranges::all_of(factors, [](double factor) { return factor <= kGainRounding; });
    if (sameSize && change.before.controller->law == change.after.controller->law) return;
    if (const std::optional<std::size_t> mode = unstableMode(change.after, *change.before.controller, factors))
        throw UnsafeChange{fmt::format("With a delay of {:g} frames, that filter would make mode {} unstable.",
                                       delayOf(change.after), *mode)};
    requireFiltersHoldTheShape(change.after.controller->law);
}

void requireSafeGains(const Change& change, std::span<const double> factors) {
    if (change.after.controller->law.fixedFilters() != nullptr) return requireStableFilters(change, factors);
    const Calibration& before = change.before;
    const Calibration& after = change.after;
    const bool sameCount = before.controller->terms.size() == after.controller->terms.size();
    const double largestBefore = largestGain(before);
    const double most = maxGainOf(after.settings);
    for (std::size_t mode = 0; mode < after.controller->terms.size(); ++mode) {
        if (after.controller->negativeGains[mode] != before.controller->hasNegativeGain(mode))
            throw UnsafeChange{fmt::format("The gain of mode {} would change its sign.", mode)};
        const double gain = std::abs(after.controller->terms[mode].gain * factors[mode]);
        if (gain <= kGainRounding * std::max(most, before.controller->law.fixedFilters() != nullptr ? 0
                                                   : sameCount ? std::abs(before.controller->terms[mode].gain)
                                                               : largestBefore))
            continue;
        throw UnsafeChange{fmt::format("The gain of mode {} would rise to {:.3g}{}, past the 'max_gain' of {:.3g}.",
                                       mode, gain, factors[mode] > kGainRounding ? " with that larger matrix" : "",
                                       most)};
    }
}

/// What the matrix would multiply, after the change, for the frame that gave zero before it.
std::vector<float> errorAtOldReference(const SensorCalibration& old, const SensorCalibration& next,
                                       std::optional<double> recentFlux) {
    std::vector<float> error(next.valueShape().elements());
    if (next.spots) {
        for (std::size_t i = 0; i < error.size(); ++i)
            error[i] = old.spots->used[i] * next.spots->used[i] * (next.spots->reference[i] - old.spots->reference[i]);
        return error;
    }
    const double flux = next.flux == Flux::None ? 1 : recentFlux.value_or(0);
    const double alpha = next.alpha;
    if (old.pixels == next.pixels || alpha == 0 || flux <= 0) return error;
    const PixelTerms& before = *old.pixels;
    const PixelTerms& after = *next.pixels;
    std::vector<double> light(after.weight.size());
    double newFlux = flux;
    for (std::size_t i = 0; i < light.size(); ++i) {
        const double lit = -before.reference[i] * flux / alpha;
        // A pixel that was not in use is taken to match its new reference.
        light[i] = before.weight[i] == 0 ? -after.reference[i] * flux / alpha
                                         : after.weight[i] * (lit / before.weight[i] + before.dark[i] - after.dark[i]);
        if (next.flux == Flux::Summed) newFlux += light[i] - lit;
    }

    for (std::size_t i = 0; i < light.size(); ++i)
        error[i] = static_cast<float>(alpha * light[i] / newFlux + after.reference[i]);
    return error;
}

void requireReachableReference(const Change& change) {
    const Calibration& after = change.after;
    std::vector<float> error;
    for (std::size_t i = 0; i < after.sensors.size(); ++i) {
        const auto flux = change.metrics.flux[i].summary(Clock::now());
        std::ranges::copy(errorAtOldReference(*change.before.sensors[i], *after.sensors[i],
                                              flux ? std::optional{flux->mean} : std::nullopt),
                          std::back_inserter(error));
    }
    if (std::ranges::all_of(error, [](float value) { return value == 0; })) return;
    error.resize(error.size() + kVectorOverread);
    std::vector<float> coefficients(after.controller->basis->modeCount() + kVectorOverread);
    multiply(*after.matrix, error.data(), std::span{coefficients}.first(after.controller->basis->modeCount()));
    for (std::size_t mode = 0; mode < after.controller->terms.size(); ++mode)
        coefficients[mode] *= after.controller->terms[mode].gain != 0 ? 1 : 0;
    std::vector<float> shape(after.controller->basis->actuatorCount());
    after.controller->basis->expand(coefficients.data(), shape);
    const auto beyond = std::ranges::find_if(
        shape, [&](float value) { return !(std::abs(value) <= after.output.limits.stroke.range() / 2); });
    if (beyond == shape.end()) return;
    throw UnsafeChange{
        fmt::format("With that 'reference', 'dark', 'mask' or 'pixel_gain', the loop would move an actuator by "
                    "{:.3g}, which is beyond its stroke. It may be in other units.",
                    std::abs(*beyond))};
}

void requireNoJumpOfOffset(const Change& change) {
    const auto valueOf = [](const Calibration& calibration, std::size_t cell) {
        const Image* offset = calibration.output.offset.get();
        return offset != nullptr ? offset->values[cell] : 0;
    };
    for (std::size_t cell = 0; cell < change.after.output.shape.elements(); ++cell) {
        const double jump = std::abs(valueOf(change.after, cell) - valueOf(change.before, cell));
        if (jump <= 0.4 * change.after.output.limits.stroke.range()) continue;
        throw UnsafeChange{fmt::format(
            "That 'offset' would move an actuator by {:.3g} at once, most of the way to its stroke.", jump)};
    }
}

/// The slow part of a judgement: that the loop still measures the same things, and corrects them the same way.
GainFactors requireSameMeaning(const Change& change) {
    const Calibration& before = change.before;
    const Calibration& after = change.after;
    for (std::size_t sensor = 0; sensor < after.sensors.size(); ++sensor) requireSameUnits(change, sensor);
    if (after.controller) {
        GainFactors factors = requireWholeBasis(change);
        requireReachableReference(change);
        return factors;
    }
    if (!after.matrix) return {};
    // Of an `expand` loop it is the columns that are images, but rows that are alike make those alike too.
    const StackLikeness matrix = compareMatrices(*before.matrix, *after.matrix);
    if (matrix.firstUnlike || std::ranges::max(matrix.factors) > 2)
        throw UnsafeChange{fmt::format("{} is unlike the one in force.", after.settings.describe(Role::Matrix))};
    return {};
}

void requireSafeOffset(const Change& change) {
    if (!replaced(change, Role::Offset) && change.before.settings.offset == change.after.settings.offset) return;
    requireReachableOffset(change.after);
    // A mirror with a 'max_step' makes a ramp of it.
    const bool ramps = change.after.combiner && std::isfinite(change.after.combiner->maxStep);
    if (!change.fromStreams && !ramps) requireNoJumpOfOffset(change);
}

void requireSafeTuning(const Change& change, const GainFactors& factors) {
    if (change.after.combiner) {
        requireStartable(change.after);
        requireSafeOffset(change);
    }
    if (!change.after.controller) return;
    if (change.before.settings.follows != change.after.settings.follows)
        throw UnsafeChange{"'follows' takes effect only on closing."};
    requireSafeGains(change, factors);
    if (change.before.controller->setpoint.fixedPart() != change.after.controller->setpoint.fixedPart())
        requireReachableSetpoint(*change.after.controller);
    requireSafeOffset(change);
}

} // namespace

std::string ChangePolicy::closedLoop() const {
    return m_loop.context.directory->closedLoopThrough(m_loop.context.folder, *m_loop.loopSwitch);
}

bool ChangePolicy::applies(Authority authority) const {
    return authority != Authority::Attaching && !closedLoop().empty();
}

void ChangePolicy::requireOpenPath() const {
    const std::string closed = closedLoop();
    if (closed == m_loop.name) throw SetupError{"Nothing can be taken while the loop is closed.", "Open it first."};
    if (!closed.empty())
        throw SetupError{fmt::format("This loop feeds loop \"{}\", which is closed.", closed), "Open that first."};
}

GainFactors ChangePolicy::judge(const Calibration& before, const Calibration& after, Authority authority,
                                const std::optional<GainFactors>& known) const {
    if (authority == Authority::Take) requireOpenPath();
    if (after.settings.awaitsMatrix())
        throw SetupError{"A closed loop cannot do without its 'matrix'.", "Open it first."};
    const std::string closed = closedLoop();

    const Change change{before, after, authority == Authority::Streams, m_loop.metrics};
    GainFactors factors(after.modeCount(), 1);
    try {
        factors = known ? *known : requireSameMeaning(change);
        requireSafeTuning(change, factors);
    } catch (const UnsafeChange& unsafe) {
        if (authority == Authority::Streams) throw;
        const bool own = closed.empty() || closed == m_loop.name;
        const std::string cause =
            after.combiner
                ? fmt::format("The mirror is running. {}", unsafe.what())
                : fmt::format("{} is closed. {}",
                              own ? "The loop" : fmt::format("Loop \"{}\", which depends on this one,", closed),
                              unsafe.what());
        if (authority != Authority::Forced) {
            if (after.combiner) throw UnsafeChange{cause, "Correct it, or use --force."};
            const bool half = dynamic_cast<const HalfOfBasis*>(&unsafe) != nullptr && after.controller->basis->modes();
            throw UnsafeChange{
                cause, half ? "Give a 'matrix' and 'modes' that belong together, open the loop first, or use --force."
                            : "Open the loop first, or use --force."};
        }
        m_loop.reporter.say(Severity::Warning, "Forced a change. " + cause);
    }
    return factors;
}

} // namespace kiloloop
