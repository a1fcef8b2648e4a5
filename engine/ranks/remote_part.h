#pragma once

#include "ranks/remote_input.h"

namespace kiloloop {

/// One generation of a sensor's columns, ready on another rank. Its results come by themselves, so it is polled instead
/// of being given frames. The rules of `Reconstructor` hold, but MPI may lock and allocate.
class RemotePart final : public Reconstructor {
public:
    /// Has the rank prepare it, and throws if that fails. The columns of `before`, which may be null, are not sent
    /// again. `localDevices` is the length that `deviceTimes` must have.
    RemotePart(std::shared_ptr<RemoteInput> input, const SensorCalibration& sensor,
               std::shared_ptr<const Matrix> columns, bool provisional, const RemotePart* before,
               std::size_t localDevices, const std::atomic<bool>& abandoned);

    RemoteInput& input() const noexcept { return *m_input; }
    const rank_protocol::Placement& placement() const noexcept { return m_placement; }

    /// The next partial result of this generation, or null. `result` is then its share, until the next.
    const rank_protocol::Partial* poll() noexcept;
    /// Of that result, as far as the two clocks tell: how long ago it was sent, and the part of that for which it is
    /// known to have been on its way, since it was looked for in vain.
    Duration transit() const noexcept { return m_transit; }
    Duration leastTransit() const noexcept { return m_leastTransit; }
    /// From the frame's arrival on that rank to its result's arrival here.
    DeviceTimes times() const noexcept;
    /// While the input wants pixels: waits for those of that frame, and gives them. Its memory is empty if none came.
    FrameSource awaitPixels() noexcept;

    void enter() noexcept override;
    void leave() noexcept override;
    void maintain() noexcept override;
    void submit(const FrameBand& /*band*/) noexcept override {}
    bool complete() noexcept override { return true; }
    /// NaN where they have not come in time.
    std::span<const float> slopes() const noexcept override;
    const FrameResult& result() const noexcept override { return m_result; }
    Duration calibrateTime() const noexcept override { return {}; }
    std::span<const DeviceTimes> deviceTimes() noexcept override { return m_noTimes; }
    const char* fault() const noexcept override { return nullptr; }

private:
    /// What follows the header of the details of the frame in hand; empty if they have not come in that time.
    std::span<const std::byte> awaitDetails(Duration timeout) const noexcept;

    std::shared_ptr<RemoteInput> m_input;
    std::shared_ptr<const RankLink::Lease> m_generation;
    std::shared_ptr<const Matrix> m_columns;
    rank_protocol::Placement m_placement;
    std::vector<float> m_noSlopes;
    std::size_t m_pixelBytes;
    std::vector<DeviceTimes> m_noTimes;
    std::unique_ptr<Receiver> m_partials;
    std::unique_ptr<Receiver> m_detailsReceiver;

    rank_protocol::Partial m_partial;
    Duration m_transit{};
    Duration m_leastTransit{};
    Instant m_lookedInVain;
    std::vector<float> m_zeros;
    FrameResult m_result;
    /// The newest that have come, which may be of a later frame.
    mutable std::span<const std::byte> m_details;
};

} // namespace kiloloop
