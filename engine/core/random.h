#pragma once

#include "core/anywhere.h"

#include <cstdint>

/// Random numbers as a function of a counter, so that any element of a parallel loop can draw its own.
namespace kiloloop {

/// SplitMix64's output function (Steele, Lea and Flood, 2014).
KILOLOOP_ANYWHERE constexpr std::uint64_t randomBits(std::uint64_t counter) {
    std::uint64_t bits = (counter + 1) * 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
}

/// In [-1, 1).
KILOLOOP_ANYWHERE constexpr float randomUniform(std::uint64_t counter) {
    return static_cast<float>(static_cast<std::int32_t>(randomBits(counter) >> 40)) * 0x1p-23F - 1;
}

/// Of mean 0 and variance 1, and nearly normal: the sum of four uniform numbers.
KILOLOOP_ANYWHERE constexpr float randomNormal(std::uint64_t counter) {
    const std::uint64_t bits = randomBits(counter);
    const auto sum =
        static_cast<std::int32_t>((bits & 0xFFFF) + (bits >> 16 & 0xFFFF) + (bits >> 32 & 0xFFFF) + (bits >> 48));
    return static_cast<float>(sum - 2 * 0xFFFF) * (1.7320508F / 0x10000);
}

/// The first counter of a sequence that no other seed's reaches.
KILOLOOP_ANYWHERE constexpr std::uint64_t randomSequence(std::uint64_t seed) {
    return randomBits(seed);
}

} // namespace kiloloop
