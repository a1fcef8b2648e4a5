#pragma once

#include "mvm/backend.h"
#include "mvm/resident/protocol.h"

namespace kiloloop::resident {

/// What a loop's successive resident kernels on one GPU share: the multiprocessors, the CUDA stream and the mailbox.
/// All but the constructor, the destructor and `askToLeave` are for the frame path.
class KernelChannel {
public:
    KernelChannel(GpuContext& gpu, BackendOptions options);
    KernelChannel(const KernelChannel&) = delete;
    KernelChannel& operator=(const KernelChannel&) = delete;
    ~KernelChannel();

    GpuContext& gpu() const noexcept { return m_gpu; }
    const BackendOptions& options() const noexcept { return m_options; }
    const CudaStream& queue() const noexcept { return m_queue; }
    Mailbox& mailbox() const noexcept { return *m_mailbox; }
    SmLease& lease() noexcept { return m_lease; }

    /// The number for a launch that is about to be made.
    std::uint32_t nextLaunch() noexcept { return ++m_launch; }
    /// Any thread. Ends the latest launch, and any before it, between two bands.
    void askToLeave() noexcept;
    /// Nothing until the latest launch has ended; then the last band that it took.
    std::optional<std::uint32_t> leftAfter() const noexcept;

    std::uint32_t ticket() const noexcept { return m_ticket; }
    /// Makes the next ticket. `ring` then writes it to the doorbell, which pushed input does not need.
    void issue(std::uint32_t place) noexcept { m_ticket = ticketAfter(m_ticket, place); }
    void ring(double factor) noexcept;
    /// Between two bands, after the controller's terms have been written. The kernel fetches them while it waits.
    void announceTerms() noexcept;

private:
    GpuContext& m_gpu;
    BackendOptions m_options;
    CudaStream m_queue;
    GpuEvent m_finished;
    std::shared_ptr<Mailbox> m_mailbox;
    std::atomic<std::uint32_t> m_launch{0};
    std::uint32_t m_ticket = 0;
    std::uint8_t m_termsVersion = 0;
    SmLease m_lease;
};

} // namespace kiloloop::resident
