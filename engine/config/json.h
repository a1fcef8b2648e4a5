#pragma once

#include <QJsonArray>
#include <QJsonObject>
#include <QJsonValue>

#include <string>
#include <string_view>

namespace kiloloop {

inline QString qt(std::string_view text) {
    return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

/// Empty unless it is a string.
inline std::string textOf(const QJsonValue& value) {
    return value.toString().toStdString();
}

inline QJsonValue jsonCount(std::uint64_t count) {
    return static_cast<qint64>(count);
}

template <typename Items, typename Convert>
QJsonArray jsonArray(const Items& items, const Convert& convert) {
    QJsonArray array;
    for (const auto& item : items) array.append(convert(item));
    return array;
}

/// On one line. For a string, number, boolean or list of them this is also its TOML.
std::string compactJson(const QJsonValue& value);
std::string indentedJson(const QJsonObject& object);

} // namespace kiloloop
