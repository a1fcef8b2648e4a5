#pragma once

#include <cstddef>

namespace kiloloop::test {

/// Counts the calls of `operator new` that the threads of the loop named "main" make while this lives.
class AllocationCounter {
public:
    AllocationCounter();
    ~AllocationCounter();

    static std::size_t count();
};

} // namespace kiloloop::test
