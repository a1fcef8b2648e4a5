#include "core/task_thread.h"
#include "core/threads.h"

namespace kiloloop {

TaskThread::TaskThread(const std::string& name, Duration period, std::function<bool()> periodic)
    : m_thread([this, period, periodic = std::move(periodic)](const std::stop_token& stop) {
          serve(stop, period, periodic);
      }) {
    tuneThread(m_thread, name);
}

bool TaskThread::run(const std::function<void()>& task, std::optional<Duration> timeout) {
    if (std::this_thread::get_id() == m_thread.get_id()) {
        task();
        return true;
    }
    Call call{task};
    std::unique_lock lock{m_mutex};
    m_calls.push_back(&call);
    m_asked.notify_one();
    if (timeout && !m_answered.wait_for(lock, *timeout, [&] { return call.begun; })) {
        std::erase(m_calls, &call);
        return false;
    }
    m_answered.wait(lock, [&] { return call.done; });
    WarningCollector::adopt(call.warnings);
    if (call.failure) std::rethrow_exception(call.failure);
    return true;
}

void TaskThread::serve(const std::stop_token& stop, Duration period, const std::function<bool()>& periodic) {
    for (Instant due = Clock::now() + period;;) {
        std::unique_lock lock{m_mutex};
        m_asked.wait_until(lock, stop, due, [this] { return !m_calls.empty(); });
        if (stop.stop_requested()) return;
        if (m_calls.empty() || Clock::now() >= due) {
            lock.unlock();
            const bool busy = periodic();
            due = Clock::now() + (busy ? 1 : 10) * period;
            continue;
        }
        due = std::min(due, Clock::now() + period);
        Call& call = *m_calls.front();
        m_calls.pop_front();
        call.begun = true;
        lock.unlock();
        const WarningCollector collector;
        try {
            call.task();
        } catch (...) {
            call.failure = std::current_exception();
        }
        call.warnings = collector.warnings();
        lock.lock();
        call.done = true;
        m_answered.notify_all();
    }
}

} // namespace kiloloop
