#pragma once

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>

namespace kiloloop {

/// What a program can tell from a refusal without reading its message.
enum class ErrorCode : std::uint8_t { Failed, Invalid, NotReady, Unsafe, Cancelled };
inline constexpr std::array<std::string_view, 5> kErrorCodeNames{"failed", "invalid", "not-ready", "unsafe",
                                                                 "cancelled"};

/// Work that failed. The message is the cause, with the values seen, and then a remedy.
class Error : public std::runtime_error {
public:
    explicit Error(const std::string& cause, const std::string& remedy = {})
        : std::runtime_error(remedy.empty() ? cause : cause + ' ' + remedy) {}

    virtual ErrorCode code() const { return ErrorCode::Failed; }
};

/// A mistake in the usage or the configuration.
class SetupError : public Error {
public:
    using Error::Error;
    ErrorCode code() const override { return ErrorCode::Invalid; }
};

/// A key that the settings need has not been given. In a form that is still being filled in, that is no mistake.
class MissingKey : public SetupError {
public:
    using SetupError::SetupError;
};

/// Something that may yet come is not there, such as a camera's stream. A loop waits for it.
class NotReady : public SetupError {
public:
    using SetupError::SetupError;
    ErrorCode code() const override { return ErrorCode::NotReady; }
};

/// The user stopped a job.
class Cancelled : public Error {
public:
    Cancelled() : Error("Cancelled.") {}
    ErrorCode code() const override { return ErrorCode::Cancelled; }
};

/// The system's words for an `errno`.
std::string systemMessage(int code);

/// The message to show for anything thrown; the standard library's own are cryptic.
std::string describe(const std::exception& error);
ErrorCode codeOf(const std::exception& error);

} // namespace kiloloop
