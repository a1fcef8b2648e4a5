#include "core/error.h"
#include "core/text.h"
#include "jobs/bench/bench.h"
#include "jobs/bench/plain_centroids.h"

#include <charconv>
#include <cmath>

namespace kiloloop {

std::vector<BenchShape> BenchShape::all() {
    return {{"small", 240, 496},
            {"map", 2500, 1200},
            {"shack", 1377, 2480},
            {"modal", 1200, 14400},
            {"zonal", 2500, 14400},
            {"mcao", 4092, 19080},
            {"elt", 5316, 24416},
            {"control", 1200, 14400, 2500},
            {"elt-bands", 5316, 24416, 0, 16},
            {"pyramid", 1200, 14400, 2500, 1, BenchSensor::Pyramid},
            {"shack40", 1377, 3200, 0, 1, BenchSensor::ShackHartmann},
            {"shack80", 5316, 12800, 0, 1, BenchSensor::ShackHartmann},
            {"shack80-bands", 5316, 12800, 0, 16, BenchSensor::ShackHartmann},
            {"mavis", 5000, 25600, 0, 1, BenchSensor::ShackHartmann, 8}};
}

Lenslets BenchShape::lenslets() const {
    if (sensor != BenchSensor::ShackHartmann) return {};
    const auto across = static_cast<unsigned>(std::lround(std::sqrt(columns / cameras / 2)));
    return {.grid = {across, across}, .pitch = PlainCentroids::kPitch, .threshold = PlainCentroids::kThreshold};
}

Shape BenchShape::frameShape() const {
    const std::size_t side = std::size_t{lenslets().grid[0]} * PlainCentroids::kPitch;
    return side != 0 ? Shape{side, side} : Shape{columns};
}

BenchShape BenchShape::parse(std::string_view text) {
    BenchShape shape{lowercase(text)};
    std::vector<std::string> names;
    for (BenchShape& known : all()) {
        if (known.name == shape.name) return known;
        names.push_back(known.name);
    }
    const char* end = shape.name.data() + shape.name.size();
    const char* cross = std::from_chars(shape.name.data(), end, shape.rows).ptr;
    const bool whole = *cross == 'x' && std::from_chars(cross + 1, end, shape.columns).ptr == end;
    if (!whole || std::min(shape.rows, shape.columns) == 0 || std::max(shape.rows, shape.columns) > Matrix::kMaxSide) {
        throw SetupError{fmt::format("\"{}\" is not a shape.", printable(text)),
                         fmt::format("Use ROWSxCOLUMNS, each from 1 to {}, or one of {}.", Matrix::kMaxSide,
                                     fmt::join(names, ", "))};
    }
    return shape;
}

} // namespace kiloloop
