#include "ui/modes/filters_in_force.h"

namespace kiloloop::ui {
namespace {

void takeTaps(std::vector<double>& taps, const Json& setting, const Image* image, std::size_t mode) {
    if (setting.is_array()) setting.get_to(taps);
    if (image == nullptr) return;
    const std::size_t count = image->shape[0];
    const std::span row = std::span{image->values}.subspan(mode * count % image->values.size(), count);
    taps.assign(row.begin(), row.end());
}

} // namespace

std::vector<Filter> FiltersInForce::of(const LoopSummary& loop, std::span<const double> modalGains,
                                       std::span<const double> learned) {
    const std::size_t modes = loop.control ? loop.control->modes : 0;
    std::vector<Filter> filters;
    if (loop.closed() && loop.setting("tuning") != "off" && modes != 0 && !learned.empty() &&
        learned.size() % (2 * modes) == 0) {
        const auto taps = std::ssize(learned) / static_cast<std::ptrdiff_t>(2 * modes);
        for (auto row = learned.begin(); row != learned.end(); row += 2 * taps)
            filters.push_back({{row, row + taps}, {row + taps, row + 2 * taps}});
        return filters;
    }
    const auto leaks = m_leak.of(loop, "leak");
    const auto numerators = m_numerator.of(loop, "numerator");
    const auto denominators = m_denominator.of(loop, "denominator");
    for (std::size_t mode = 0; mode < modes; ++mode) {
        const double leak = leaks                              ? leaks->values[mode % leaks->values.size()]
                            : loop.setting("leak").is_number() ? loop.settings.value("leak", 0.0)
                                                               : 0;
        Filter& filter = filters.emplace_back(Filter::integrator(loop.settings.value("gain", 0.0), leak));
        takeTaps(filter.numerator, loop.setting("numerator"), numerators.get(), mode);
        takeTaps(filter.denominator, loop.setting("denominator"), denominators.get(), mode);
        const bool active = !loop.setting("active_modes").is_number() || loop.setting("active_modes") > mode;
        filter.normalize(!active ? 0 : mode < modalGains.size() ? modalGains[mode] : 1);
    }
    return filters;
}

} // namespace kiloloop::ui
