#include "ranks/message_pipe.h"

#include "core/clock.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace kiloloop {
namespace {

/// Under what Open MPI sends over TCP without asking first.
constexpr std::size_t kPieceBytes = 60 << 10;

struct PieceHeader {
    std::uint64_t number;
    std::uint64_t offset;
    std::uint64_t total;
};

} // namespace

MessagePipe::MessagePipe(Transport& transport, unsigned peer, int tag)
    : m_sender(transport.sender(peer, tag, sizeof(PieceHeader) + kPieceBytes)),
      m_receiver(transport.receiver(peer, tag, sizeof(PieceHeader) + kPieceBytes)) {}

bool MessagePipe::send(std::uint64_t number, std::span<const std::byte> message, const std::function<bool()>& givesUp) {
    for (std::size_t offset = 0; offset == 0 || offset < message.size(); offset += kPieceBytes) {
        std::span<std::byte> piece;
        for (; (piece = m_sender->buffer()).empty(); std::this_thread::sleep_for(50us)) {
            if (givesUp()) return false;
        }
        const PieceHeader header{number, offset, message.size()};
        const std::size_t bytes = std::min(kPieceBytes, message.size() - offset);
        std::memcpy(piece.data(), &header, sizeof header);
        std::copy_n(message.data() + offset, bytes, piece.data() + sizeof header);
        m_sender->send(sizeof header + bytes);
    }
    return true;
}

std::optional<MessagePipe::Numbered> MessagePipe::poll() {
    for (std::span<const std::byte> piece; (piece = m_receiver->poll()).size() >= sizeof(PieceHeader);) {
        PieceHeader header{};
        std::memcpy(&header, piece.data(), sizeof header);
        Message& message = m_partial.message;
        if (header.offset == 0) m_partial = {header.number, {}};
        if (header.number != m_partial.number || header.offset != message.size()) continue;
        message.reserve(header.total);
        message.insert(message.end(), piece.begin() + sizeof header, piece.end());
        if (message.size() == header.total) return std::exchange(m_partial, {});
    }
    return {};
}

} // namespace kiloloop
