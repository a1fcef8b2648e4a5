#pragma once

#include <memory>
#include <span>

namespace kiloloop {

/// Sends messages to one rank, under one tag. It never waits, and is never more than a few messages ahead of the other
/// end, so that little can pile up behind a partition. For one thread at a time.
class Sender {
public:
    virtual ~Sender() = default;

    /// Where to put the next message; empty while it cannot take one.
    virtual std::span<std::byte> buffer() noexcept = 0;
    virtual void send(std::size_t bytes) noexcept = 0;
    /// Whether a message is still on its way. A large one may move on only while this is asked.
    [[nodiscard]] virtual bool busy() noexcept = 0;
};

/// The other end. It never waits either, and drops a message that is too large for it.
class Receiver {
public:
    virtual ~Receiver() = default;

    /// The next message, aligned to a cache line, or nothing. It stays valid until this gives another.
    virtual std::span<const std::byte> poll() noexcept = 0;
    /// Leaves further messages to another receiver, until the next `poll`.
    virtual void stop() noexcept = 0;
};

/// The way between the processes of one run. Any thread.
class Transport {
public:
    virtual ~Transport() = default;

    virtual unsigned rank() const noexcept = 0;
    virtual unsigned size() const noexcept = 0;
    virtual std::unique_ptr<Sender> sender(unsigned peer, int tag, std::size_t capacity) = 0;
    virtual std::unique_ptr<Receiver> receiver(unsigned peer, int tag, std::size_t capacity) = 0;
};

bool builtWithMpi();
/// Null unless `mpirun` has started this process with others. It may be called once, and must outlive what it makes.
std::shared_ptr<Transport> joinRanks();

} // namespace kiloloop
