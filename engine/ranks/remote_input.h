#pragma once

#include "ranks/rank_link.h"
#include "stream/own_stream.h"

namespace kiloloop {

/// The stream in which rank 0 has a remote camera's frames while it measures through them.
std::string copyNameOf(const std::string& loop, const std::string& input);

/// A camera's stream that another rank has attached to, as rank 0 sees it. It lasts through changes of calibration.
class RemoteInput {
public:
    /// `attach` needs neither its id nor its slot. Throws NotReady if the stream is no longer as `expected`.
    RemoteInput(RankLink& link, rank_protocol::Attach attach, const InputFormat& expected, const StreamFolder& folder,
                const StreamStyle& style, const std::atomic<bool>& abandoned);

    RankLink& link() const noexcept { return m_link; }
    const RankLink::Lease& lease() const noexcept { return *m_lease; }
    const std::string& name() const noexcept { return m_name; }
    const InputFormat& format() const noexcept { return m_format; }

    /// These three are for any thread. The frames go into the copy for as long as the last one's result lives.
    std::optional<rank_protocol::Trouble> trouble() const { return m_link.troubleOf(*m_lease); }
    void release() const noexcept;
    [[nodiscard]] std::shared_ptr<void> wantPixels();

    /// The rest is for the frame path. `sendOrder` tells the rank of any change, and is to be called often.
    void use(rank_protocol::Id generation) noexcept { m_order.generation = generation; }
    void noteUsed(std::uint64_t frame) noexcept { m_order.usedFrame = frame; }
    void sendOrder() noexcept;
    bool wantsPixels() const noexcept { return m_order.wantsPixels; }
    void publishCopy(std::span<const std::byte> pixels, std::uint64_t frame, Timestamp acquired) noexcept;
    FrameSource copy() const noexcept;

private:
    RankLink& m_link;
    std::shared_ptr<const RankLink::Lease> m_lease;
    std::string m_name;
    InputFormat m_format;
    std::unique_ptr<Sender> m_orders;
    rank_protocol::Order m_order;
    rank_protocol::Order m_sent;
    std::atomic<unsigned> m_pixelsWanted{0};
    std::unique_ptr<StreamWriter> m_copy;
    std::uint64_t m_lastCopied = 0;
};

} // namespace kiloloop
