#pragma once

#include <QLabel>

#include <functional>

namespace kiloloop::ui {

/// Says, beside a control, how its last use went. It takes no room while it has nothing to say.
class Notice : public QLabel {
public:
    Notice();
    void say(const QString& text, const QColor& colour);
    void tell(const QString& text);
    /// Empty clears it.
    void complain(const QString& text);
    /// Runs the work, and shows the message of anything that it throws.
    void attempt(const std::function<void()>& work);
};

} // namespace kiloloop::ui
