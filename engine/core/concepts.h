#pragma once

#include <concepts>
#include <type_traits>

namespace kiloloop {

/// Lets one function name a struct's fields for reading and for writing alike.
template <typename Given, typename Wanted>
concept MaybeConst = std::same_as<std::remove_const_t<Given>, Wanted>;

} // namespace kiloloop
