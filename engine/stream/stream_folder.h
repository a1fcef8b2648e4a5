#pragma once

#include "core/files.h"

#include <string>
#include <vector>

namespace kiloloop {

inline constexpr std::size_t kMaxStreamName = 79;

/// Throws unless milk could use this as a stream's name.
void requireStreamName(std::string_view name);

/// The folder in which a set of programs keep their streams.
class StreamFolder {
public:
    explicit StreamFolder(std::string path) : m_path(std::move(path)) {}

    /// As milk finds it: the first that exists of $MILK_SHM_DIR, /milk/shm and /tmp.
    static StreamFolder standard();

    const std::string& path() const { return m_path; }
    Path fileOf(std::string_view stream) const;
    /// The same for two names that links make one stream, even before it exists.
    Path resolvedFileOf(std::string_view stream) const;
    bool has(std::string_view stream) const;
    /// Sorted, with dangling links and without half-made files.
    std::vector<std::string> names() const;
    /// The start of the names of a 1.04 or 1.05 stream's semaphores.
    std::string semaphoreStem(std::string_view headerName) const;

private:
    std::string m_path; // As given: even a trailing slash is part of the semaphores' names.
};

/// A private folder in shared memory, removed with its streams.
class TemporaryStreamFolder {
public:
    TemporaryStreamFolder();
    TemporaryStreamFolder(const TemporaryStreamFolder&) = delete;
    TemporaryStreamFolder& operator=(const TemporaryStreamFolder&) = delete;
    ~TemporaryStreamFolder();

    const StreamFolder& folder() const { return m_folder; }

private:
    StreamFolder m_folder;
};

} // namespace kiloloop
