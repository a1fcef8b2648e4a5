#include "ranks/remote_input.h"

#include "core/text.h"

namespace kiloloop {

using namespace rank_protocol;

std::string copyNameOf(const std::string& loop, const std::string& input) {
    return fmt::format("{}_copy_{}", loop, input);
}

RemoteInput::RemoteInput(RankLink& link, Attach attach, const InputFormat& expected, const StreamFolder& folder,
                         const StreamStyle& style, const std::atomic<bool>& abandoned)
    : m_link(link), m_lease(link.lease(true)), m_name(attach.input), m_format(expected),
      m_orders(link.transport().sender(link.rank(), tagOf(m_lease->slot, Flow::Order), sizeof(Order))) {
    attach.id = m_lease->id;
    attach.slot = m_lease->slot;
    attach.slicing = expected.slicing;
    const auto found = link.call<InputFormat>(Request::Attach, attach, abandoned);
    if (found.shape != expected.shape || found.type != expected.type)
        throw NotReady{fmt::format("Stream \"{}\" of rank {} is being made anew.", m_name, link.rank())};
    m_copy = openOwnStream(
        folder, copyNameOf(attach.loop, m_name),
        {.frame = m_format.shape, .type = m_format.type, .role = std::string{kTelemetryRole}, .keywordSlots = 1},
        style);
}

void RemoteInput::release() const noexcept {
    m_link.endEarly(*m_lease);
    m_copy->unreserve();
}

std::shared_ptr<void> RemoteInput::wantPixels() {
    ++m_pixelsWanted;
    return {nullptr, [this](void* /*nothing*/) { --m_pixelsWanted; }};
}

void RemoteInput::sendOrder() noexcept {
    m_order.wantsPixels = m_pixelsWanted.load(std::memory_order_relaxed) != 0;
    if (m_order.generation == m_sent.generation && m_order.wantsPixels == m_sent.wantsPixels) return;
    const std::span<std::byte> buffer = m_orders->buffer();
    if (buffer.empty()) return;
    std::memcpy(buffer.data(), &m_order, sizeof m_order);
    m_orders->send(sizeof m_order);
    m_sent = m_order;
}

void RemoteInput::publishCopy(std::span<const std::byte> pixels, std::uint64_t frame, Timestamp acquired) noexcept {
    std::copy_n(pixels.data(), pixels.size(), m_copy->begin());
    const std::uint64_t last = std::exchange(m_lastCopied, frame);
    m_copy->commit({frame, acquired, last != 0 && frame > last ? frame - last - 1 : 0});
}

FrameSource RemoteInput::copy() const noexcept {
    const std::size_t bytes = m_copy->stream().layout().frameBytes;
    return {m_format.type, {m_copy->stream().pixels(0), bytes}, 0, bytes};
}

} // namespace kiloloop
