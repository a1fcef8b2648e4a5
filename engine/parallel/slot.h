#pragma once

#include "core/anywhere.h"

#include <cstdint>

#include <type_traits>

namespace kiloloop::parallel {

/// What becomes of the value that a reduction's result holds already.
enum class Previous : std::uint8_t { Replace, Fold };

/// Room for a value whose type may have no default constructor.
template <typename T>
union Slot {
    static_assert(std::is_trivially_copyable_v<T>);

    KILOLOOP_ANYWHERE Slot() {} // NOLINT(modernize-use-equals-default): that would need one of T.
    KILOLOOP_ANYWHERE explicit Slot(const T& initial) : value(initial) {}
    KILOLOOP_ANYWHERE const T& operator*() const { return value; }

    T value;
};

struct Sum {
    template <typename T>
    KILOLOOP_ANYWHERE T operator()(const T& left, const T& right) const {
        return left + right;
    }
};

} // namespace kiloloop::parallel
