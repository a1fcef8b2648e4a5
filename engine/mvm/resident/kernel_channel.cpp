#include "mvm/resident/kernel_channel.h"

#include "device/cuda_check.h"
#include "device/gpu_wait.h"
#include "mvm/resident/kernel.h"

namespace kiloloop::resident {
namespace {

std::shared_ptr<Mailbox> makeMailbox(GpuContext& gpu) {
    std::shared_ptr<Mailbox> mailbox = gpu.allocatePinned<Mailbox>(1);
    *mailbox = {};
    return mailbox;
}

} // namespace

KernelChannel::KernelChannel(GpuContext& gpu, BackendOptions options)
    : m_gpu(gpu), m_options(std::move(options)), m_queue(gpu.makeCudaStream()), m_finished(gpu.makeEvent()),
      m_mailbox(makeMailbox(gpu)), m_lease(gpu.smAllocator(), m_options.holder, [this] { askToLeave(); }) {
    gpu.callThatMayWait(
        [&] { check(allowSharedMemory(static_cast<int>(gpu.info().sharedBytes)), "preparing the kernel"); });
}

KernelChannel::~KernelChannel() {
    askToLeave();
    m_gpu.makeCurrent();
    cudaEventRecord(m_finished.get(), m_queue.get());
    releaseAfter(m_finished, std::make_shared<std::pair<CudaStream, std::shared_ptr<Mailbox>>>(m_queue, m_mailbox));
}

void KernelChannel::askToLeave() noexcept {
    const std::atomic_ref leave{m_mailbox->doorbell.signal.leave};
    const std::uint32_t launch = m_launch.load();
    for (std::uint32_t asked = leave.load(); asked < launch && !leave.compare_exchange_weak(asked, launch);) {
    }
}

std::optional<std::uint32_t> KernelChannel::leftAfter() const noexcept {
    const ExitRecord exitRecord = std::atomic_ref{m_mailbox->exitRecord}.load(std::memory_order_acquire);
    if (exitRecord.launch != m_launch.load(std::memory_order_relaxed)) return {};
    return exitRecord.ticket;
}

void KernelChannel::ring(double factor) noexcept {
    Doorbell& doorbell = m_mailbox->doorbell;
    std::atomic_ref{doorbell.taggedFactor}.store(Doorbell::of(m_ticket, factor, m_termsVersion).taggedFactor,
                                                 std::memory_order_release);
    std::atomic_ref{doorbell.signal.ticket}.store(m_ticket, std::memory_order_release);
}

void KernelChannel::announceTerms() noexcept {
    m_termsVersion = m_termsVersion % 255 + 1;
    ring(0);
}

} // namespace kiloloop::resident
