#pragma once

#include "core/host_memory.h"
#include "ranks/transport.h"

#include <functional>
#include <optional>

namespace kiloloop {

using Message = AlignedVector<std::byte>;

/// Messages of any length to and from one rank. They go in pieces, so that a matrix does not hold up the frames that
/// share the network with it. For one thread at a time, and not for the frame path.
class MessagePipe {
public:
    struct Numbered {
        std::uint64_t number = 0;
        Message message;
    };

    MessagePipe(Transport& transport, unsigned peer, int tag);

    /// False if `givesUp` said so first. The other end then drops what it has had of the message.
    [[nodiscard]] bool send(std::uint64_t number, std::span<const std::byte> message,
                            const std::function<bool()>& givesUp);
    /// Takes the pieces that have come, and gives the next message that is whole.
    std::optional<Numbered> poll();
    /// Whether some of a message has come, so that the rest is to be expected soon.
    bool midMessage() const { return !m_partial.message.empty(); }

private:
    std::unique_ptr<Sender> m_sender;
    std::unique_ptr<Receiver> m_receiver;
    Numbered m_partial;
};

} // namespace kiloloop
