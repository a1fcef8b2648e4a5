#include "config/key_value.h"

#include "core/error.h"
#include "core/text.h"

#include <algorithm>
#include <limits>

namespace kiloloop {
namespace {

constexpr std::size_t kMaxQuote = 80;

std::string shortened(std::string_view text) {
    return printable(text.size() > kMaxQuote ? qt(text).left(kMaxQuote).toStdString() + "..." : text);
}

} // namespace

void KeyValue::refuse(std::string_view wanted) const {
    throw SetupError{fmt::format("'{}' is {}, but must be {}.", m_key, shortened(compactJson(m_value)), wanted)};
}

bool KeyValue::is(std::string_view word) const {
    return m_value.isNull() || (m_value.isString() && lowercase(text()) == word);
}

double KeyValue::number(double least, double most) const {
    if (!m_value.isDouble()) refuse(m_value.isString() ? "a number, with a decimal point and no quotes" : "a number");
    const double value = m_value.toDouble();
    if (value < least || value > most) refuse(fmt::format("from {:g} to {:g}", least, most));
    return value;
}

unsigned KeyValue::whole(unsigned least, unsigned most) const {
    const qint64 value = m_value.toInteger(-1);
    if (value < least || value > most) refuse(fmt::format("a whole number from {} to {}", least, most));
    return static_cast<unsigned>(value);
}

bool KeyValue::boolean() const {
    if (!m_value.isBool()) refuse("true or false, with no quotes");
    return m_value.toBool();
}

std::string KeyValue::text() const {
    if (!m_value.isString() || m_value.toString().contains(QChar::Null)) refuse("text in quotes");
    return m_value.toString().trimmed().toStdString();
}

std::string KeyValue::streamName() const {
    std::string name = streamNamedIn(text()).value_or(text());
    try {
        requireStreamName(name);
    } catch (const SetupError& wrong) {
        throw SetupError{fmt::format("'{}': {}", m_key, wrong.what())};
    }
    return name;
}

std::size_t KeyValue::choice(std::span<const std::string_view> words) const {
    const auto found = std::ranges::find(words, m_value.isString() ? lowercase(text()) : "");
    if (found == words.end()) refuse(fmt::format("one of \"{}\"", fmt::join(words, "\", \"")));
    return static_cast<std::size_t>(found - words.begin());
}

Bounds KeyValue::bounds() const {
    constexpr double kMaxValue = std::numeric_limits<float>::max();
    if (m_value.isDouble() && m_value.toDouble() >= 0) {
        const auto most = static_cast<float>(number(0, kMaxValue));
        return {-most, most};
    }
    const QJsonArray pair = m_value.toArray();
    if (pair.size() != 2 || pair[0].toDouble(NAN) > pair[1].toDouble(NAN)) refuse("a positive number, or [low, high]");
    const std::vector<KeyValue> ends = list(2);
    return {static_cast<float>(ends[0].number(-kMaxValue, kMaxValue)),
            static_cast<float>(ends[1].number(-kMaxValue, kMaxValue))};
}

ImageSource KeyValue::image() const {
    if (m_value.isNull()) return {};
    // Empty text is more often a script's unset variable than a wish to drop a calibration.
    if (!m_value.isString() || text().empty()) refuse(R"(an image file's path, "stream:NAME" or "none")");
    return ImageSource::parse(text(), m_base);
}

std::vector<KeyValue> KeyValue::list(std::size_t longest) const {
    if (!m_value.isArray()) return {*this};
    const QJsonArray array = m_value.toArray();
    if (static_cast<std::size_t>(array.size()) > longest) refuse(fmt::format("a list of at most {}", longest));
    std::vector<KeyValue> items;
    for (const auto& item : array) items.emplace_back(m_key, item, m_base);
    return items;
}

void requireKnownKey(std::string_view key, std::span<const std::string_view> known) {
    if (std::ranges::find(known, key) != known.end()) return;
    throw SetupError{fmt::format("There is no key '{}'.", shortened(key)),
                     fmt::format("Did you mean '{}'?", nearestWord(key.substr(0, kMaxQuote), known))};
}

} // namespace kiloloop
