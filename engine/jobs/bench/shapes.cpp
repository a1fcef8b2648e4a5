#include "core/error.h"
#include "core/text.h"
#include "jobs/bench/bench.h"

#include <charconv>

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
            {"elt-bands", 5316, 24416, 0, 16}};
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
