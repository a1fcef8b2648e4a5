#pragma once

#include <stdexcept>
#include <string>

namespace kiloloop {

/// Work that failed. The message is the cause, with the values seen, and then a remedy.
class Error : public std::runtime_error {
public:
    explicit Error(const std::string& cause, const std::string& remedy = {})
        : std::runtime_error(remedy.empty() ? cause : cause + ' ' + remedy) {}
};

/// A mistake in the usage or the configuration.
class SetupError : public Error {
public:
    using Error::Error;
};

/// Something that may yet come is not there, such as a camera's stream. A loop waits for it.
class NotReady : public SetupError {
public:
    using SetupError::SetupError;
};

/// The user stopped a job.
class Cancelled : public Error {
public:
    Cancelled() : Error("Cancelled.") {}
};

/// The system's words for an `errno`.
std::string systemMessage(int code);

/// The message to show for anything thrown; the standard library's own are cryptic.
std::string describe(const std::exception& error);

} // namespace kiloloop
