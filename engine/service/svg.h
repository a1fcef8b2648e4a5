#pragma once

#include "image/shape.h"
#include <optional>
#include <span>
#include <string>

/// Pictures for a page of HTML.
namespace kiloloop {

std::string escapedHtml(std::string_view text);

/// With y upwards. Signed values are blue and red about white; otherwise they go from black to white. A large image is
/// binned, and a flat one is folded into a square.
std::string svgMap(std::span<const float> values, const Shape& shape, bool isSigned);

struct SvgPlot {
    struct Line {
        std::span<const double> values;
        /// For a legend; may be empty.
        std::string name;
    };

    /// A value's x is its index.
    std::vector<Line> lines;
    double low = 0;
    double high = 1;
    bool logarithmic = false;
    /// A level to draw a line at.
    std::optional<double> mark;
};
std::string svgPlot(const SvgPlot& plot);

} // namespace kiloloop
