#pragma once

#include "core/error.h"
#include "ranks/message_pipe.h"

#include <cstring>
#include <string>

/// Values as bytes, between processes of one build. A type that cannot simply be copied names its members in an
/// overload of `members`, which serves for both ways.
namespace kiloloop {

class Packer {
public:
    template <typename... T>
    static Message pack(const T&... values) {
        Packer packer;
        packer(values...);
        return std::move(packer.m_bytes);
    }

    template <typename... T>
    void operator()(const T&... values) {
        (add(values), ...);
    }

private:
    template <typename T>
    void add(const T& value) {
        if constexpr (std::is_trivially_copyable_v<T>) {
            append(&value, 1);
        } else if constexpr (requires { value.has_value(); }) {
            add(value.has_value());
            if (value) add(*value);
        } else if constexpr (!std::ranges::range<T>) {
            members(value, *this);
        } else if constexpr (add(value.size()); std::is_trivially_copyable_v<typename T::value_type>) {
            append(value.data(), value.size());
        } else {
            for (const auto& item : value) add(item);
        }
    }

    template <typename T>
    void append(const T* values, std::size_t count) {
        const std::span<const std::byte> bytes = std::as_bytes(std::span{values, count});
        m_bytes.insert(m_bytes.end(), bytes.begin(), bytes.end());
    }

    Message m_bytes;
};

class Unpacker {
public:
    explicit Unpacker(std::span<const std::byte> bytes) : m_bytes(bytes) {}

    /// Throws if the message is too short.
    template <typename T>
    T take() {
        T value{};
        read(value);
        return value;
    }

    template <typename... T>
    void operator()(T&... values) {
        (read(values), ...);
    }

private:
    template <typename T>
    void read(T& value) {
        if constexpr (std::is_trivially_copyable_v<T>) {
            copy(&value, 1);
        } else if constexpr (requires { value.has_value(); }) {
            if (take<bool>()) read(value.emplace());
        } else if constexpr (!std::ranges::range<T>) {
            members(value, *this);
        } else if constexpr (value.resize(require(take<std::size_t>()));
                             std::is_trivially_copyable_v<typename T::value_type>) {
            copy(value.data(), value.size());
        } else {
            for (auto& item : value) read(item);
        }
    }

    std::size_t require(std::size_t bytes) const {
        if (bytes > m_bytes.size())
            throw Error{"A message from another rank was cut short.", "Run the same build of kiloloop on every host."};
        return bytes;
    }

    template <typename T>
    void copy(T* values, std::size_t count) {
        const std::size_t bytes = require(count * sizeof(T));
        std::copy_n(m_bytes.data(), bytes, reinterpret_cast<std::byte*>(values));
        m_bytes = m_bytes.subspan(bytes);
    }

    std::span<const std::byte> m_bytes;
};

} // namespace kiloloop
