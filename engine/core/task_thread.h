#pragma once

#include "core/clock.h"
#include "core/event_log.h"
#include <condition_variable>
#include <optional>
#include <thread>

namespace kiloloop {

/// A thread that runs other threads' tasks, one at a time in the order of asking, and between them a periodic one.
class TaskThread {
public:
    /// `periodic` says whether there is anything to watch. If not, and no task comes, it next runs after ten periods.
    TaskThread(const std::string& name, Duration period, std::function<bool()> periodic);

    /// Waits for the task, whose result, exception and warnings become the caller's.
    template <typename Task>
    auto call(const Task& task) {
        if constexpr (std::is_void_v<std::invoke_result_t<Task>>) {
            std::ignore = run(task, std::nullopt);
        } else {
            std::invoke_result_t<Task> result{};
            std::ignore = run([&] { result = task(); }, std::nullopt);
            return result;
        }
    }
    /// The same, unless the task has not begun within that time. It is then withdrawn, and the answer is false.
    [[nodiscard]] bool callIfFree(const std::function<void()>& task, Duration timeout) { return run(task, timeout); }

private:
    struct Call {
        const std::function<void()>& task;
        bool begun = false;
        bool done = false;
        std::exception_ptr failure;
        std::vector<Event> warnings;
    };

    bool run(const std::function<void()>& task, std::optional<Duration> timeout);
    void serve(const std::stop_token& stop, Duration period, const std::function<bool()>& periodic);

    std::mutex m_mutex;
    std::condition_variable_any m_asked;
    std::condition_variable m_answered;
    std::deque<Call*> m_calls;
    std::jthread m_thread;
};

} // namespace kiloloop
