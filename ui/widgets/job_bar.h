#pragma once

#include "core/progress.h"
#include "ui/models/feed.h"
#include "ui/widgets/helpers.h"
#include "ui/widgets/notice.h"

#include <QProgressBar>

#include <thread>

namespace kiloloop::ui {

/// Runs one job at a time on a thread of its own, and shows its progress, a way to cancel it, and how it ended.
class JobBar : public QWidget {
public:
    /// A job with no end reports a fraction of NaN. It returns what is then to be done on the GUI thread.
    using Job = std::function<Delivery(const Progress&)>;

    JobBar();
    ~JobBar() override { cancel(); }

    /// Ignored while another runs.
    void run(Job job);
    void cancel() { m_cancelled = true; }
    bool running() const { return m_timer.isActive(); }
    Notice& notice() const { return *m_notice; }

private:
    void showProgress(bool running);

    QProgressBar* m_bar = new QProgressBar;
    QPushButton* m_cancel;
    Notice* m_notice = new Notice;
    QTimer m_timer;
    std::atomic<bool> m_cancelled{false};
    std::mutex m_mutex;
    double m_fraction = 0;
    QString m_doing;
    std::jthread m_thread;
};

} // namespace kiloloop::ui
