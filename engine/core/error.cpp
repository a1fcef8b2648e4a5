#include "core/error.h"

#include <new>
#include <system_error>

namespace kiloloop {

std::string systemMessage(int code) {
    return std::generic_category().message(code);
}

std::string describe(const std::exception& error) {
    if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) {
        return "The host ran out of memory. Free some, or use smaller data.";
    }
    return error.what();
}

ErrorCode codeOf(const std::exception& error) {
    const auto* ours = dynamic_cast<const Error*>(&error);
    return ours != nullptr ? ours->code() : ErrorCode::Failed;
}

} // namespace kiloloop
