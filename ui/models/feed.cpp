#include "ui/models/feed.h"

#include <utility>

namespace kiloloop::ui {

void deliver(QObject* receiver, Delivery delivery) {
    QMetaObject::invokeMethod(receiver, std::move(delivery), Qt::QueuedConnection);
}

Feed::Feed(std::chrono::milliseconds period, std::function<Task()> plan) : m_plan(std::move(plan)) {
    m_worker.setMaxThreadCount(1);
    connect(&m_timer, &QTimer::timeout, this, &Feed::beginRound);
    m_timer.setTimerType(Qt::PreciseTimer);
    m_timer.start(period);
    QTimer::singleShot(0, this, &Feed::beginRound);
}

void Feed::hurry() {
    m_hurried = m_busy;
    beginRound();
}

void Feed::beginRound() {
    const Task task = m_busy ? nullptr : m_plan();
    if (!task) return;
    m_busy = true;
    m_worker.start([this, task] {
        Delivery delivery;
        try {
            delivery = task();
        } catch (const std::exception& error) {
            qWarning("A panel could not be updated: %s", error.what()); // No reason to end the loops with it.
        }
        deliver(this, [this, delivery] {
            m_busy = false;
            if (delivery) delivery();
            if (std::exchange(m_hurried, false)) beginRound();
        });
    });
}

} // namespace kiloloop::ui
