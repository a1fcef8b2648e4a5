#pragma once

#include <QThreadPool>
#include <QTimer>

#include <chrono>
#include <functional>

namespace kiloloop::ui {

inline constexpr std::chrono::milliseconds kRedrawPeriod{36};

/// What a worker hands to the GUI thread.
using Delivery = std::function<void()>;
using Task = std::function<Delivery()>;

/// Through a queued call, which is dropped if the receiver has gone by then.
void deliver(QObject* receiver, Delivery delivery);

/// Brings data to a widget from a worker thread, at a steady pace. A new round starts only when the last has been
/// delivered, so no queue can grow. It waits for its worker when it ends: declare it after all that a task uses.
class Feed : public QObject {
public:
    /// `plan` is called on the GUI thread, and gives the task for the worker, or none for this round.
    Feed(std::chrono::milliseconds period, std::function<Task()> plan);

    /// Without waiting for the period.
    void hurry();

private:
    void beginRound();

    std::function<Task()> m_plan;
    QTimer m_timer;
    bool m_busy = false;
    bool m_hurried = false;
    QThreadPool m_worker;
};

} // namespace kiloloop::ui
