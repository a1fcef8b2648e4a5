#include "config/toml_json.h"

#include "core/error.h"
#include "core/text.h"

#include <cmath>

namespace kiloloop {

Json toJson(const toml::node& node, std::string_view key) {
    if (const toml::array* array = node.as_array())
        return jsonArray(*array, [&](const toml::node& item) { return toJson(item, key); });
    if (node.is_string()) return node.value_or(std::string_view{});
    if (node.is_boolean()) return node.value_or(false);
    if (node.is_integer()) return node.value_or(std::int64_t{});
    if (node.is_floating_point() && std::isfinite(node.value_or(0.0))) return jsonNumber(node.value_or(0.0));
    if (node.is_table()) return Json::object();
    throw SetupError{fmt::format("'{}' must be text, a finite number, true, false or a list of those.", key)};
}

} // namespace kiloloop
