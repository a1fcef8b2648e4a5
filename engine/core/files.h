#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace kiloloop {

using Path = std::filesystem::path;

enum class Overwrite : std::uint8_t { Refuse, Allow };

/// Throws unless a file may be written there. For use before long work.
void requireWritable(const Path& destination, Overwrite overwrite);

/// A file written under a temporary name, which takes its own only when it is whole and on the disk.
class StagedFile {
public:
    StagedFile(Path destination, Overwrite overwrite);
    StagedFile(const StagedFile&) = delete;
    StagedFile& operator=(const StagedFile&) = delete;
    ~StagedFile();

    /// Where to write. Nothing is there yet.
    const Path& path() const { return m_temporary; }
    void commit();

private:
    Path m_destination;
    Path m_temporary;
    Overwrite m_overwrite;
};

/// Throws, naming the file, unless it is a regular file that can be read.
void requireReadable(const Path& file);
std::string readFile(const Path& file, std::size_t mostBytes);
void writeFile(const Path& file, std::string_view contents, Overwrite overwrite);
void makeFolder(const Path& folder);
/// For one that is not there yet: throws unless `makeFolder` could make it. For use before long work.
void requireFolderCanBeMade(const Path& folder);

/// The first line of a file in /proc or /sys; empty where there is none.
std::string readSystemLine(const Path& file);
/// What follows `key` and its colon in a file such as /proc/meminfo; empty where there is none.
std::string readSystemField(const Path& file, std::string_view key);

/// Where the limits of this process's control group are.
Path controlGroupFolder();

/// An absolute path for one that a user typed, with `~` expanded.
Path resolvePath(std::string_view typed, const Path& base);

} // namespace kiloloop
