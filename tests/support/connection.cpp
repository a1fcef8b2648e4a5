#include "support/connection.h"

#include "core/error.h"
#include "service/socket/line_socket.h"
#include "service/socket/socket_path.h"

#include <sys/socket.h>

namespace kiloloop::test {

FileDescriptor connectToEngine() {
    FileDescriptor client{socket(AF_UNIX, SOCK_STREAM, 0)};
    const SocketPath place{kDefaultEngineName};
    const sockaddr_un address = place.address();
    if (::connect(client.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
        throw Error{"No connection."};
    return client;
}

QString answerOn(const FileDescriptor& client, int answers) {
    std::string answer;
    LineReader reader{client.get(), SIZE_MAX};
    for (int i = 0; i < answers; ++i) reader.read(answer);
    return QString::fromStdString(answer);
}

QString askOn(const FileDescriptor& client, const std::string& request) {
    sendLine(client.get(), request);
    return answerOn(client);
}

} // namespace kiloloop::test
