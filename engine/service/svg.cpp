#include "service/svg.h"
#include "core/text.h"
#include "mirror/shape_kernels.h"
#include <algorithm>
#include <cmath>

namespace kiloloop {

std::string escapedHtml(std::string_view text) {
    std::string escaped;
    for (const char c : printable(text))
        escaped += std::string_view{"<>&\"'"}.find(c) != std::string_view::npos ? fmt::format("&#{};", int{c})
                                                                                : std::string{c};
    return escaped;
}

std::string svgMap(std::span<const float> values, const Shape& shape, bool isSigned) {
    constexpr std::size_t kMaxSide = 56;
    const std::size_t width = shape.squeezed().rank() > 1
                                  ? shape.squeezed()[0]
                                  : static_cast<std::size_t>(std::ceil(std::sqrt(values.size())));
    const std::size_t height = (values.size() + width - 1) / width;
    const std::size_t bin = (std::max(width, height) + kMaxSide - 1) / kMaxSide;
    const std::size_t columns = (width + bin - 1) / bin;
    const std::size_t rows = (height + bin - 1) / bin;
    std::vector<float> binned(columns * rows);
    for (std::size_t i = 0; i < values.size(); ++i) binned[i / width / bin * columns + i % width / bin] += values[i];

    const float peak = std::max(largestMagnitude(binned), 1e-30F);
    std::string svg =
        fmt::format(R"(<svg class="map" viewBox="0 0 {} {}" shape-rendering="crispEdges">)", columns, rows);
    for (std::size_t i = 0; i < binned.size(); ++i) {
        const auto level = static_cast<int>(255 * std::abs(binned[i]) / peak);
        const int pale = 255 - level;
        const std::array colour = !isSigned       ? std::array{level, level, level}
                                  : binned[i] > 0 ? std::array{255, pale, pale}
                                                  : std::array{pale, pale, 255};
        svg += fmt::format(R"(<path d="M{} {}h1v1h-1" fill="#{:02x}"/>)", i % columns, rows - 1 - i / columns,
                           fmt::join(colour, ""));
    }
    return svg + "</svg>";
}

std::string svgPlot(const SvgPlot& plot) {
    const auto scaled = [&](double value) { return plot.logarithmic ? std::log(std::max(value, plot.low)) : value; };
    const auto y = [&](double value) {
        return 130 -
               120 * std::clamp((scaled(value) - scaled(plot.low)) / (scaled(plot.high) - scaled(plot.low)), 0.0, 1.0);
    };
    const auto last = static_cast<double>(std::max<std::size_t>(plot.lines[0].values.size(), 2) - 1);
    std::string svg =
        R"(<svg xmlns="http://www.w3.org/2000/svg" class="plot" viewBox="0 0 370 150" font-family="sans-serif" font-size="10"><path d="M0 0H370V150H0" fill="#fff"/><path d="M40 10V130H290" fill="none" stroke="#888"/>)";
    for (const double level : {plot.low, plot.mark.value_or(plot.low), plot.high})
        svg += fmt::format(R"(<text x="36" y="{:.1f}" text-anchor="end">{:.3g}</text>)", y(level) + 3, level);
    if (plot.mark)
        svg += fmt::format(R"(<path d="M40 {:.1f}H290" stroke="#d55e00" stroke-dasharray="4"/>)", y(*plot.mark));
    svg += fmt::format(R"(<text x="40" y="144">{}</text><text x="290" y="144" text-anchor="end">{}</text>)", 0, last);
    constexpr std::array kColours{"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#000000"};
    for (std::size_t index = 0; index < plot.lines.size(); ++index) {
        const auto& [values, name] = plot.lines[index];
        const char* colour = kColours[index % kColours.size()];
        svg += fmt::format(
            R"(<text x="298" y="{}" fill="{}">{}</text><polyline fill="none" stroke="{}" stroke-width="1.5" points=")",
            20 + 14 * index, colour, escapedHtml(name), colour);
        for (std::size_t i = 0; i < values.size(); ++i)
            svg += fmt::format("{:.1f},{:.1f} ", 40 + 250 * static_cast<double>(i) / last, y(values[i]));
        svg += R"("/>)";
    }
    return svg + "</svg>";
}

} // namespace kiloloop
