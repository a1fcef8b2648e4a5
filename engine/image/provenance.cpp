#include "image/provenance.h"
#include "core/text.h"
#include "image/fits_file.h"
#include <algorithm>
#include <bit>
#include <ctime>

namespace kiloloop {

namespace {

constexpr std::size_t kMaxTextBytes = 68;

// Each keyword is named once, here, for writing and reading alike.

void ownKeywords(auto& image, const auto& keyword) {
    keyword("KLKIND", image.kind, "what kiloloop made this as");
    keyword("KLBASIS", image.basisId, "the same in all files of one basis");
    keyword("DATE", image.date, "UTC");
    keyword("KLAMPL", image.amplitude, "amplitude of the pokes");
    keyword("KLDELAY", image.delay, "[frames] delay from a frame to its effect");
    keyword("KLSETTLE", image.settling, "[frames] settling time to within 5%");
}

/// Those of the second sensor and on end in its number.
void sensorKeywords(auto& sensor, std::size_t index, const auto& keyword) {
    const std::string number = index == 0 ? "" : std::to_string(index + 1);
    keyword("KLFROM" + number, sensor.stream, "the sensor's stream");
    keyword("KLINT" + number, sensor.integers, "that stream held integers");
    keyword("KLDARK" + number, sensor.dark, "a dark was subtracted");
    keyword("KLGAIN" + number, sensor.pixelGain, "a pixel gain was applied");
    keyword("KLNORM" + number, sensor.normalized, "frames were divided by their flux");
    keyword("KLCENT" + number, sensor.centroids, "the values are centroids");
    keyword("KLFLUX" + number, sensor.flux, "mean sum of the calibrated pixels");
}

struct KeywordWriter {
    void operator()(const std::string& name, const std::string& value, const char* comment) const {
        const bool fitsCard = value.size() <= kMaxTextBytes &&
                              std::ranges::all_of(value, [](char c) { return c >= ' ' && c <= '~' && c != '\''; });
        if (!value.empty() && fitsCard) fits.call(fits_write_key_str, name.c_str(), value.c_str(), comment);
    }
    void operator()(const std::string& name, bool value, const char* comment) const {
        fits.call(fits_write_key_log, name.c_str(), value ? 1 : 0, comment);
    }
    void operator()(const std::string& name, std::optional<double> value, const char* comment) const {
        if (!value || !std::isfinite(*value)) return;
        std::string digits = fmt::format("{}", *value); // As few as give the same number back.
        std::ranges::replace(digits, 'e', 'E');
        fits.call(fits_write_record, fmt::format("{:8}= {:>20} / {}", name, digits, comment).c_str());
    }

    const FitsFile& fits;
};

struct KeywordReader {
    void operator()(const std::string& name, std::string& value, const char* /*comment*/) const {
        value = fits.text(name.c_str());
    }
    void operator()(const std::string& name, bool& value, const char* /*comment*/) const {
        value = fits.text(name.c_str()) == "T";
    }
    void operator()(const std::string& name, std::optional<double>& value, const char* /*comment*/) const {
        value = parseNumber(fits.text(name.c_str()));
    }

    const FitsFile& fits;
};

} // namespace

Provenance Provenance::of(std::string kind) {
    const std::time_t now = std::time(nullptr);
    std::tm utc{};
    std::array<char, 32> date{};
    std::strftime(date.data(), date.size(), "%Y-%m-%dT%H:%M:%S", gmtime_r(&now, &utc));
    return {.kind = std::move(kind), .date = date.data()};
}

Provenance Provenance::read(const FitsFile& fits) {
    Provenance image;
    ownKeywords(image, KeywordReader{fits});
    const auto count = [&](const char* name) {
        const double value = parseNumber(fits.text(name)).value_or(0);
        return value >= 1 && value <= 1e9 ? static_cast<std::size_t>(value) : 0;
    };
    constexpr std::size_t kMaxNumbered = 99;
    image.sensors.resize(std::min(count("KLSENSOR"), kMaxNumbered));
    for (std::size_t i = 0; i < image.sensors.size(); ++i) sensorKeywords(image.sensors[i], i, KeywordReader{fits});
    if (count("KLWIDTH") != 0 && count("KLHEIGHT") != 0) image.mirror = {count("KLWIDTH"), count("KLHEIGHT")};
    return image;
}

void Provenance::write(const FitsFile& fits) const {
    const KeywordWriter keyword{fits};
    const auto count = [&](const char* name, std::size_t value, const char* comment) {
        keyword(name, std::optional{static_cast<double>(value)}, comment);
    };
    ownKeywords(*this, keyword);
    if (mirror.rank() > 0) {
        count("KLWIDTH", mirror[0], "the mirror's cells in x");
        count("KLHEIGHT", mirror.elements() / mirror[0], "and in y");
    }
    if (!sensors.empty()) count("KLSENSOR", sensors.size(), "sensors that are described below");
    for (std::size_t i = 0; i < sensors.size(); ++i) sensorKeywords(sensors[i], i, keyword);
}

std::string basisIdOf(std::span<const float> modes) {
    std::uint64_t hash = 0xCBF29CE484222325; // FNV-1a, a value at a time: unlike std::hash, the same in every build.
    for (const float value : modes) hash = (hash ^ std::bit_cast<std::uint32_t>(value)) * 0x100000001B3;
    return fmt::format("{:016x}", hash);
}

} // namespace kiloloop
