#include "service/calibrating/measuring_fields.h"
#include "core/text.h"

namespace kiloloop {

bool MeasuringFields::flag(const char* name) const {
    return !fieldOf(m_fields, name).is_null() && (*this)[name].boolean();
}

ImageSource MeasuringFields::image(const char* name) const {
    return (*this)[name].image();
}

std::optional<double> MeasuringFields::number(const char* name, double least, double most) const {
    return fieldOf(m_fields, name).is_null() ? std::nullopt : std::optional{(*this)[name].number(least, most)};
}

std::optional<unsigned> MeasuringFields::whole(const char* name, unsigned least, unsigned most) const {
    return fieldOf(m_fields, name).is_null() ? std::nullopt : std::optional{(*this)[name].whole(least, most)};
}

MeasuringFields::MeasuringFields(const Json& fields, Path base) : m_fields(fields), m_base(std::move(base)) {
    constexpr std::array<std::string_view, 19> kFields{
        "command", "loop",     "cwd",   "out",  "force", "amplitude", "stroke", "actuators", "zonal",     "frames",
        "delay",   "settling", "modes", "kind", "count", "influence", "slave",  "cut",       "regularize"};
    for (const auto& field : fields.items()) requireKnownKey(field.key(), kFields);
}

PokeLimits MeasuringFields::limits(const std::string& mirror) const {
    return {mirror, (*this)["amplitude"].number(1e-30, 1e30),
            fieldOf(m_fields, "stroke").is_null() ? Bounds{} : (*this)["stroke"].bounds(), image("actuators")};
}

ResponseOptions MeasuringFields::responseOptions() const {
    return {.zonal = flag("zonal"),
            .frames = whole("frames", 1, 100'000),
            .delay = number("delay", 1, kMaxDelay),
            .settling = whole("settling", 1, 100'000)};
}

void MeasuringFields::requireFitForMeasure() const {
    for (const char* name : {"kind", "count", "influence", "slave", "cut", "regularize"}) {
        if (const Json& given = fieldOf(m_fields, name); !given.is_null() && given != false)
            throw SetupError{fmt::format("'{}' is an option of 'calibrate', and 'measure' makes no inverse.", name),
                             "Remove it."};
    }
    if (flag("zonal") && !fieldOf(m_fields, "modes").is_null())
        throw SetupError{"'zonal' pokes actuators, and 'modes' pokes modes.", "Give one."};
}

ResponseOptions MeasuringFields::optionsOfMeasure() const {
    requireFitForMeasure();
    ResponseOptions options = responseOptions();
    options.modes = image("modes");
    return options;
}

Json toJson(const Response& response) {
    const auto orNull = [](std::optional<double> value) { return value ? jsonNumber(*value) : Json(); };
    return {{"shape", response.stack.shape.axes()},
            {"delay_frames", orNull(response.stack.header.delay)},
            {"settling_frames", orNull(response.stack.header.settling)},
            {"rate_hz", response.rateHz},
            {"repeats", response.repeats},
            {"signal_to_noise", response.signalToNoise},
            {"linearity", orNull(response.linearity)},
            {"repeatability", response.repeatability},
            {"noisy_values", response.noisyValues}};
}

std::string describeResponse(const Json& answer) {
    const auto percent = [&](const char* name) {
        return answer[name].is_null() ? "hidden by noise" : fmt::format("{:.0f}%", 100 * answer[name].get<double>());
    };
    std::string text;
    if (const Json& delay = answer["delay_frames"]; !delay.is_null())
        text += fmt::format("The delay is {} frames. ", delay.get<double>());
    if (const Json& settling = answer["settling_frames"]; !settling.is_null())
        text += fmt::format("The sensor has settled after {} frames. ", settling.get<double>());
    text += fmt::format("The signal to noise is {:.3g}, the linearity {} and the repeatability {}.",
                        answer["signal_to_noise"].get<double>(), percent("linearity"), percent("repeatability"));
    if (answer["noisy_values"] != 0)
        text += fmt::format(" {} of the sensor's values showed only noise, and were set to 0.",
                            answer["noisy_values"].get<int>());
    return text;
}

} // namespace kiloloop
