#include "ranks/remote_part.h"

namespace kiloloop {
namespace {

using namespace rank_protocol;

/// Slopes are awaited between two frames, and pixels only while the loop is open.
constexpr Duration kMaxSlopeWait = 2ms;
constexpr Duration kMaxPixelWait = 100ms;

Columns columnsOf(const Matrix& matrix) {
    return {matrix.rows(), matrix.precision(), matrix.copyColumns(0, matrix.columns())};
}

template <typename Header>
Header headerOf(std::span<const std::byte> message) noexcept {
    Header header;
    if (message.size() >= sizeof header) std::memcpy(&header, message.data(), sizeof header);
    return header;
}

} // namespace

RemotePart::RemotePart(std::shared_ptr<RemoteInput> input, const SensorCalibration& sensor,
                       std::shared_ptr<const Matrix> columns, bool provisional, const RemotePart* before,
                       std::size_t localDevices, const std::atomic<bool>& abandoned)
    : m_input(std::move(input)), m_generation(m_input->link().lease(false)), m_columns(std::move(columns)),
      m_noSlopes(sensor.spots ? m_columns->columns() : 0, NAN),
      m_pixelBytes(m_input->format().shape.elements() * sizeOf(m_input->format().type)), m_noTimes(localDevices),
      m_zeros(m_columns->rows()), m_result{m_zeros} {
    RankLink& link = m_input->link();
    const bool same = before != nullptr && before->m_columns == m_columns;
    m_placement =
        link.call<Placement>(Request::Prepare,
                             Prepare{m_input->lease().id, m_generation->id, sensor, same ? before->m_generation->id : 0,
                                     same ? Columns{} : columnsOf(*m_columns), provisional},
                             abandoned);
    const auto receiver = [&](Flow flow, std::size_t bytes) {
        return link.transport().receiver(link.rank(), tagOf(m_input->lease().slot, flow), bytes);
    };
    m_partials = receiver(Flow::Partial, sizeof(Partial) + sizeof(float) * m_zeros.size());
    m_detailsReceiver = receiver(Flow::Details, sizeof(Details) + sizeof(float) * m_noSlopes.size() + m_pixelBytes);
}

void RemotePart::enter() noexcept {
    m_input->use(m_generation->id);
    m_input->sendOrder();
}

void RemotePart::leave() noexcept {
    m_partials->stop();
    m_detailsReceiver->stop();
}

// Details that nobody has asked for would hold up the rank's next ones.
void RemotePart::maintain() noexcept {
    m_input->sendOrder();
    awaitDetails(0ns);
}

const Partial* RemotePart::poll() noexcept {
    const Instant now = Clock::now();
    for (std::span<const std::byte> message; !(message = m_partials->poll()).empty();) {
        const auto partial = headerOf<Partial>(message);
        if (partial.generation != m_generation->id) continue;
        m_partial = partial;
        const Instant sent = m_input->link().ourTime(partial.sent);
        m_transit = std::max(Clock::now() - sent, 0ns);
        m_leastTransit = std::max(m_lookedInVain - sent, 0ns);
        m_result.values = {reinterpret_cast<float*>(const_cast<std::byte*>(message.data() + sizeof partial)),
                           m_zeros.size()};
        return &m_partial;
    }
    m_lookedInVain = now;
    return nullptr;
}

DeviceTimes RemotePart::times() const noexcept {
    const DeviceTimes& there = m_partial.times;
    const Duration before = m_partial.sent - m_partial.arrived - there.multiply - there.fromDevice;
    return {std::max(before, 0ns), there.multiply, there.fromDevice + m_transit};
}

std::span<const std::byte> RemotePart::awaitDetails(Duration timeout) const noexcept {
    if (!m_partial.detailsFollow) return {};
    for (const Instant deadline = Clock::now() + timeout;;) {
        if (const auto held = headerOf<Details>(m_details);
            held.generation == m_generation->id && held.frame == m_partial.frame)
            return m_details.subspan(sizeof held);
        if (const std::span<const std::byte> next = m_detailsReceiver->poll(); !next.empty()) {
            m_details = next;
        } else if (Clock::now() >= deadline) {
            return {};
        } else {
            std::this_thread::yield(); // The other rank may be waiting for this core.
        }
    }
}

std::span<const float> RemotePart::slopes() const noexcept {
    const std::span<const std::byte> details =
        m_noSlopes.empty() ? std::span<const std::byte>{} : awaitDetails(kMaxSlopeWait);
    if (details.empty()) return m_noSlopes;
    return {reinterpret_cast<const float*>(details.data()), m_noSlopes.size()};
}

FrameSource RemotePart::awaitPixels() noexcept {
    const std::span<const std::byte> details = awaitDetails(kMaxPixelWait);
    if (details.size() != sizeof(float) * m_noSlopes.size() + m_pixelBytes) return {};
    m_input->publishCopy(details.last(m_pixelBytes), m_partial.frame, m_partial.acquired);
    // The copy is aligned for any type of pixel, as the message may not be.
    return m_input->copy();
}

} // namespace kiloloop
