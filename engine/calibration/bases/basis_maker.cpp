#include "calibration/bases/basis_maker.h"
#include "calibration/bases/analytic_modes.h"
#include "calibration/bases/mirror_surfaces.h"
#include "calibration/masks.h"
#include "core/text.h"
#include <cmath>
#include <numeric>

namespace kiloloop {

namespace {

constexpr std::size_t kCandidatesAtOnce = 128;

double dotOf(std::span<const double> a, std::span<const double> b) {
    return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

/// Gram-Schmidt, a block at a time. It adds to `found`, up to `count`, what is new in each candidate, unless that is
/// shorter than `least`.
void addIndependent(Dense<double>& found, Dense<double> candidates, double least, std::size_t count,
                    LinearAlgebra& algebra) {
    // Twice, since what is left after once may be mostly rounding.
    for (int pass = 0; pass < 2; ++pass) {
        const Dense<double> known =
            algebra.multiply(algebra.multiply(candidates, found, LinearAlgebra::Second::Transposed), found,
                             LinearAlgebra::Second::AsItIs);
        std::ranges::transform(candidates.values, known.values, candidates.values.begin(), std::minus{});
    }
    const std::size_t first = found.rows;
    for (std::size_t row = 0; row < candidates.rows && found.rows < count; ++row) {
        const std::span<double> candidate = candidates[row];
        for (std::size_t step = 0; step < 2 * (found.rows - first); ++step) {
            const std::span<const double> earlier = found[first + step % (found.rows - first)];
            const double share = dotOf(candidate, earlier);
            for (std::size_t i = 0; i < candidate.size(); ++i) candidate[i] -= share * earlier[i];
        }
        const double length = std::sqrt(dotOf(candidate, candidate));
        if (length < least) continue;
        found.values.insert(found.values.end(), candidate.begin(), candidate.end());
        found.scaleRow(found.rows++, 1 / length);
    }
}

/// The rotation of the mirror's surfaces that follows a series as far as the mirror can tell its functions apart.
/// Whatever else the mirror can make comes after them.
Dense<double> rotationToSeries(const MirrorSurfaces& mirror, const ModeSeries& series, std::size_t count,
                               LinearAlgebra& algebra, const Progress& progress) {
    Dense<double> found{0, mirror.surfaces.rows};
    for (bool more = true; more && found.rows < count;) {
        progress.report(static_cast<double>(found.rows) / static_cast<double>(count), "Making modes");
        Dense<double> functions{kCandidatesAtOnce, mirror.pupil.size()};
        for (std::size_t row = 0; row < functions.rows && (more = series(functions[row])); ++row) {
            // A wave whose zeros all fall on the points is left as the rounding that it is.
            functions.scaleRow(row, 1 / std::max(std::sqrt(dotOf(functions[row], functions[row])), 1e-3));
        }
        addIndependent(found, algebra.multiply(functions, mirror.surfaces, LinearAlgebra::Second::Transposed), 1e-2,
                       count, algebra);
    }
    for (std::size_t first = 0; found.rows < count; first += kCandidatesAtOnce) {
        Dense<double> units{std::min(kCandidatesAtOnce, found.columns - first), found.columns};
        for (std::size_t row = 0; row < units.rows; ++row) units[row][first + row] = 1;
        addIndependent(found, std::move(units), 1e-3, count, algebra);
    }
    return found;
}

} // namespace

Image makeBasis(const StreamFolder& folder, BasisRequest request, const Progress& progress) {
    if (!request.actuators.image) request.actuators.loadMask(folder);
    if (!request.influence.image) request.influence.load(folder);
    if (!request.actuators && !request.influence) throw SetupError{"A basis needs --actuators or --influence."};
    const std::unique_ptr<LinearAlgebra> algebra = makeCpuAlgebra<double>();
    const MirrorSurfaces mirror{request.actuators, request.influence, *algebra};
    const std::size_t count = request.count.value_or(mirror.surfaces.rows);
    if (count > mirror.surfaces.rows) {
        throw SetupError{fmt::format("{} modes are asked for, but without piston these {} actuators make only {}.",
                                     count, mirror.actuators.size(), mirror.surfaces.rows)};
    }

    progress.report(0, "Making modes");
    using enum BasisRequest::Kind;
    const Dense<double> rotation =
        request.kind == KarhunenLoeve
            ? karhunenLoeveRotation(mirror.surfaces, mirror.pupil, *algebra).firstRows(count)
            : rotationToSeries(mirror, (request.kind == Zernike ? zernikeSeries : fourierSeries)(mirror.pupil), count,
                               *algebra, progress);
    const Dense<double> commands = algebra->multiply(rotation, mirror.commands, LinearAlgebra::Second::AsItIs);

    Image modes = scattered(commands, mirror.actuators, mirror.mirror);
    modes.header = Provenance::of("modes");
    modes.header.basisId = basisIdOf(modes.values);
    modes.header.mirror = mirror.mirror;
    return modes;
}

} // namespace kiloloop
