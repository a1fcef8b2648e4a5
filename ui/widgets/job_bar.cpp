#include "ui/widgets/job_bar.h"

#include "ui/models/qt_text.h"

namespace kiloloop::ui {

JobBar::JobBar() : m_cancel(makeButton("Cancel", "Stop the job", [this] { cancel(); })) {
    setLayout(rowOf({m_bar, m_cancel, m_notice}));
    connect(&m_timer, &QTimer::timeout, this, [this] { showProgress(true); });
    showProgress(false);
}

void JobBar::showProgress(bool running) {
    m_bar->setVisible(running);
    m_cancel->setVisible(running);
    const std::scoped_lock lock{m_mutex};
    m_bar->setValue(std::isnan(m_fraction) ? 100 : static_cast<int>(100 * m_fraction));
    m_bar->setFormat(std::isnan(m_fraction) ? m_doing : m_doing + "  %p%");
}

void JobBar::run(Job job) {
    if (running()) return;
    m_cancelled = false;
    m_fraction = 0;
    m_notice->tell({});
    m_timer.start(100);
    showProgress(true);
    m_thread = std::jthread{[this, job = std::move(job)] {
        const auto note = [this](double fraction, std::string_view doing) {
            const std::scoped_lock lock{m_mutex};
            m_fraction = fraction;
            m_doing = qt(doing);
        };
        Delivery delivery;
        try {
            delivery = job({note, &m_cancelled});
        } catch (const Cancelled&) {
            delivery = [this] { m_notice->tell("Cancelled."); };
        } catch (const std::exception& error) {
            delivery = [this, message = qt(describe(error))] { m_notice->complain(message); };
        }
        deliver(this, [this, delivery] {
            m_timer.stop();
            showProgress(false);
            delivery();
        });
    }};
}

} // namespace kiloloop::ui
