#include "realtime/sensor_server.h"

#include "core/threads.h"

namespace kiloloop {

using namespace rank_protocol;

SensorServer::SensorServer(Transport& transport, const StreamFolder& folder, const Attach& attach)
    : m_transport(transport), m_slot(attach.slot), m_input(folder, attach.input, 1, attach.slicing),
      m_waits(WaitPlanner::Options::of(attach.threading), Clock::now()),
      m_orders(transport.receiver(0, tagOf(m_slot, Flow::Order), sizeof(Order))),
      m_thread(std::bind_front(&SensorServer::run, this)) {
    const ThreadTuning tuning = attach.threading.frameThread(attach.loop);
    tuneThread(m_thread, tuning.name, tuning.cores, tuning.priority);
}

SensorServer::~SensorServer() {
    m_abandoned = true;
    m_thread.request_stop();
    m_input.reader.interrupt();
}

void SensorServer::add(Id generation, Program program) {
    const std::size_t partialBytes = sizeof(Partial) + program.reconstructor->result().values.size_bytes();
    const std::size_t detailsBytes =
        sizeof(Details) + program.reconstructor->slopes().size_bytes() + m_input.source.sliceBytes;
    auto made = std::make_shared<Generation>(
        Generation{std::move(program), m_transport.sender(0, tagOf(m_slot, Flow::Partial), partialBytes),
                   m_transport.sender(0, tagOf(m_slot, Flow::Details), detailsBytes)});
    const std::scoped_lock lock{m_mutex};
    m_generations[generation] = std::move(made);
}

std::shared_ptr<const Matrix> SensorServer::columnsOf(Id generation) const {
    const std::scoped_lock lock{m_mutex};
    return m_generations.at(generation)->program.columns;
}

void SensorServer::dropUnless(const std::function<bool(Id)>& wanted) {
    std::vector<std::shared_ptr<Generation>> dropped; // Freed after the lock, since that can be slow.
    const std::scoped_lock lock{m_mutex};
    std::erase_if(m_generations, [&](const auto& entry) {
        const bool unused = !wanted(entry.first) && entry.second.use_count() == 1;
        if (unused) dropped.push_back(entry.second);
        return unused;
    });
}

std::optional<std::string> SensorServer::maintain() {
    m_waits.noteHostLoad(idleCores());
    if (const char* fault = m_fault.load()) return fault;
    std::unique_lock lock{m_mutex};
    const std::shared_ptr<const Generation> newest = m_generations.empty() ? nullptr : m_generations.rbegin()->second;
    lock.unlock();
    const Sensor* sensor = newest ? &newest->program.sensor : nullptr;
    const bool changed =
        m_input.stream().stale() || (sensor != nullptr && (sensor->fluxStreamStale() || sensor->light().outdated()));
    return changed ? std::optional{std::string{}} : std::nullopt;
}

void SensorServer::run(const std::stop_token& stop) noexcept {
    sharpenSleeps();
    while (!stop.stop_requested() && m_fault.load(std::memory_order_relaxed) == nullptr) {
        // A frame that rank 0 has not used is not lost to a change of generation.
        if (takeOrders() && m_lastFrame && m_lastFrame->band.count != m_order.usedFrame &&
            m_input.stream().intact({m_lastFrame->band.count, m_lastFrame->band.slice}))
            process(*m_lastFrame);
        const Wait wait = planWait();
        const std::optional<FrameBand> band = m_feed.next(wait);
        const Instant arrived = Clock::now();
        if (m_input.reader.disturbed()) m_fault = "";
        if (band) {
            m_lastFrame = {*band, m_feed.acquisitionOf(*band), arrived};
            if (!wait.spins) takeOrders();
            process(*m_lastFrame);
            m_waits.noteArrival(arrived);
        } else if (m_inForce) {
            m_inForce->program.reconstructor->maintain();
        }
    }
    if (m_inForce) m_inForce->program.reconstructor->leave();
}

// A message that is on its way is attended to often at first, and ever more rarely as it fails to arrive.
Wait SensorServer::planWait() noexcept {
    const Instant now = Clock::now();
    Wait wait = m_waits.next(now, false, false);
    if (m_inForce && m_lastFrame && (m_inForce->partials->busy() || m_inForce->details->busy()))
        wait.timeout = std::min<Duration>(wait.timeout, (now - m_lastFrame->arrived) / 16);
    return wait;
}

bool SensorServer::takeOrders() noexcept {
    const Id before = m_order.generation;
    for (std::span<const std::byte> message; (message = m_orders->poll()).size() == sizeof(Order);) {
        Order order;
        std::memcpy(&order, message.data(), sizeof order);
        std::unique_lock lock{m_mutex};
        // One that is not known was for an earlier user of the slot.
        const auto found = m_generations.find(order.generation);
        if (found == m_generations.end()) continue;
        m_order = order;
        if (found->second == m_inForce) continue;
        const std::shared_ptr<Generation> last = std::exchange(m_inForce, found->second);
        lock.unlock();
        if (last) last->program.reconstructor->leave();
        m_inForce->program.reconstructor->enter();
    }
    return m_order.generation != before;
}

void SensorServer::process(const Frame& frame) noexcept {
    if (!m_inForce || m_fault.load(std::memory_order_relaxed) != nullptr) return;
    Sensor& sensor = m_inForce->program.sensor;
    Reconstructor& reconstructor = *m_inForce->program.reconstructor;
    FrameBand band = frame.band;
    band.flux = sensor.givenFlux();
    reconstructor.submit(band);
    const Partial partial{.generation = m_order.generation,
                          .frame = band.count,
                          .acquired = frame.acquired,
                          .arrived = frame.arrived,
                          .light = sensor.light().measure(reconstructor, band),
                          .givenFlux = band.flux};
    reconstructor.awaitInput();
    send(partial, band);
    reconstructor.maintain();
}

void SensorServer::send(Partial partial, const FrameBand& band) noexcept {
    Reconstructor& reconstructor = *m_inForce->program.reconstructor;
    const std::span<std::byte> details = m_inForce->details->buffer();
    const std::size_t slopeBytes =
        m_inForce->program.sensor.calibration().spots ? sizeof(float) * m_inForce->program.columns->columns() : 0;
    const std::size_t pixelBytes = m_order.wantsPixels && !details.empty() ? m_input.source.sliceBytes : 0;
    if (pixelBytes != 0)
        std::copy_n(m_input.source.slice(band.slice), pixelBytes, &details[sizeof(Details) + slopeBytes]);
    partial.torn = !m_input.stream().intact({band.count, band.slice}) || m_input.reader.disturbed();
    if (!reconstructor.complete()) return m_fault.store(reconstructor.fault());

    const std::span<std::byte> buffer = m_inForce->partials->buffer();
    if (buffer.empty()) return m_missed.add();
    const std::span<const std::byte> values = std::as_bytes(reconstructor.result().values);
    std::copy_n(values.data(), values.size(), &buffer[sizeof partial]);
    partial.missed = m_missed.value() - std::exchange(m_missedTold, m_missed.value());
    partial.times = std::ranges::max(reconstructor.deviceTimes(), {}, &DeviceTimes::total);
    partial.detailsFollow = !partial.torn && !details.empty() && slopeBytes + pixelBytes != 0;
    partial.sent = Clock::now();
    std::memcpy(buffer.data(), &partial, sizeof partial);
    m_inForce->partials->send(sizeof partial + values.size());
    if (!partial.detailsFollow) return;

    const Details header{partial.generation, partial.frame};
    std::memcpy(details.data(), &header, sizeof header);
    std::copy_n(std::as_bytes(reconstructor.slopes()).data(), slopeBytes, details.data() + sizeof header);
    m_inForce->details->send(sizeof header + slopeBytes + pixelBytes);
}

} // namespace kiloloop
