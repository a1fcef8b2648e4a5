#include "parallel/executor.h"

#include "core/error.h"
#include "core/threads.h"

#include <cstring>

namespace kiloloop::parallel {

Executor::Executor(DeviceId device, unsigned threads)
    : m_gpu(device.gpu ? &GpuContext::of(*device.gpu) : nullptr), m_pool({.size = device.gpu     ? 1
                                                                                  : threads != 0 ? threads
                                                                                                 : usableCores()}) {
    if (m_gpu == nullptr) return;
    m_queue = m_gpu->makeCudaStream();
    // Asking for 0 bytes gives it the smallest share: loops come first.
    m_lease.emplace(m_gpu->smAllocator()).request(0, m_gpu->info().multiprocessors);
}

Executor::~Executor() {
    try {
        finish();
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): a failed GPU has finished too.
    }
}

void Executor::finish() {
    if (m_gpu != nullptr) m_gpu->finish(m_queue);
}

void Executor::copyBytes(void* to, const void* from, std::size_t bytes) {
    if (bytes == 0) return;
    if (m_gpu != nullptr) return m_gpu->copy(m_queue, to, from, bytes);
    std::memcpy(to, from, bytes);
}

void* Executor::reuse(Scratch& scratch, std::size_t bytes, bool shared) {
    if (bytes > scratch.bytes) {
        finish();
        scratch = {shared ? allocateShared<std::byte>(bytes) : allocate<std::byte>(bytes), bytes};
    }
    return scratch.memory.get();
}

} // namespace kiloloop::parallel
