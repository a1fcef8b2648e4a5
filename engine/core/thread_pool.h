#pragma once

#include "core/clock.h"

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

namespace kiloloop {

/// Threads that each do one part of a job, always the same part, so that its data stays in their own caches.
/// Starting and finishing neither allocate nor lock. Only one thread at a time may start jobs.
class ThreadPool {
public:
    struct Options {
        unsigned size = 1;
        /// Whether the calling thread does part 0 in `finish`; otherwise every part has a thread.
        bool callerWorks = true;
        /// How long an idle thread spins before it sleeps.
        Duration spin = 20us;
        /// Part i runs on core i of these, where there are enough; otherwise on any of them.
        std::vector<int> cores;
        int priority = 0;
    };

    explicit ThreadPool(const Options& options);
    ~ThreadPool();

    unsigned size() const noexcept { return m_size; }

    /// Has `job(part)` called for every part. The job must live until `finish` returns, and not throw.
    template <typename Job>
    void start(const Job& job) noexcept {
        m_job = &job;
        m_call = [](const void* erased, unsigned part) { (*static_cast<const Job*>(erased))(part); };
        release();
    }
    void finish() noexcept;

    template <typename Job>
    void run(const Job& job) noexcept {
        start(job);
        finish();
    }

private:
    void release() noexcept;
    void dismiss() noexcept;
    void serve(unsigned part) noexcept;

    unsigned m_size;
    bool m_callerWorks;
    Duration m_spin;
    std::vector<std::jthread> m_threads;
    alignas(64) std::atomic<std::uint32_t> m_round{0};
    const void* m_job = nullptr;
    void (*m_call)(const void*, unsigned) = nullptr; // Null tells the threads to end.
    alignas(64) std::atomic<std::size_t> m_working{0};
    alignas(64) std::atomic<unsigned> m_sleepers{0};
};

} // namespace kiloloop
