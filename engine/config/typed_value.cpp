#include "config/typed_value.h"

#include "config/toml_json.h"
#include "core/text.h"

#include <sstream>

namespace kiloloop {

Json parseTypedValue(std::string_view text) {
    const std::string_view typed = trimmed(text);
    if (const std::optional<double> number = parseNumber(typed)) return jsonNumber(*number);
    try {
        const toml::table table = toml::parse(fmt::format("value = {}", text));
        // In a bare word, '#' begins no comment.
        if (table.size() == 1 && (typed.find('#') == std::string::npos || table["value"].is_string()))
            return toJson(*table.get("value"), "value");
    } catch (const std::runtime_error&) { // NOLINT(bugprone-empty-catch): then it is bare text.
    }
    if (!typed.starts_with('[') || !typed.ends_with(']')) return typed;
    // The shell has taken the quotes off the items.
    std::string inner{typed.substr(1, typed.size() - 2)};
    std::erase(inner, '[');
    std::istringstream items{inner + ','};
    Json list = Json::array();
    for (std::string item; std::getline(items, item, ',');) list.push_back(parseTypedValue(item));
    return list;
}

} // namespace kiloloop
