#pragma once

#include <cstddef>

namespace kiloloop {

/// A shared mapping of a file that others may truncate. Where an access would raise SIGBUS, the mapping turns into
/// private zeros and says that it is lost, so that no thread needs a recovery path of its own.
class Mapping {
public:
    Mapping(int descriptor, std::size_t bytes, bool writable);
    Mapping(const Mapping&) = delete;
    Mapping& operator=(const Mapping&) = delete;
    ~Mapping();

    std::byte* data() const noexcept { return m_data; }
    std::size_t size() const noexcept { return m_bytes; }
    bool lost() const noexcept;
    /// Takes the page faults now, rather than on the frame path.
    void touchAll() const noexcept;

private:
    std::byte* m_data = nullptr;
    std::size_t m_bytes;
    std::size_t m_guard = 0;
};

} // namespace kiloloop
