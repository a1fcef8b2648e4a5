#pragma once

#include <cstdint>
#include <string>

namespace kiloloop {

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
