#pragma once

#include "core/file_descriptor.h"
#include "core/files.h"

#include <sys/un.h>

#include <vector>

namespace kiloloop {

inline constexpr const char* kDefaultEngineName = "default";

/// Where the engine of a name listens: in $XDG_RUNTIME_DIR, or else in a private folder under /tmp.
class SocketPlace {
public:
    explicit SocketPlace(const std::string& engineName);

    Path socketFile() const { return m_folder / (m_stem + ".sock"); }
    Path lockFile() const { return m_folder / (m_stem + ".lock"); }
    /// Short however long the folder's path is. Valid while this lives.
    sockaddr_un address() const;
    /// The engines that have a socket in the same folder.
    std::vector<std::string> engines() const;

private:
    Path m_folder;
    std::string m_stem;
    FileDescriptor m_folderHandle;
};

/// Sends all of it and a newline. False if the other end has gone, or does not read.
bool sendLine(int socket, std::string line);

/// Takes lines off a socket.
class LineReader {
public:
    enum class Outcome : std::uint8_t { Line, TooLong, Ended };

    LineReader(int socket, std::size_t longest) : m_socket(socket), m_longest(longest) {}
    Outcome read(std::string& line);

private:
    int m_socket;
    std::size_t m_longest;
    std::string m_buffer;
};

} // namespace kiloloop
