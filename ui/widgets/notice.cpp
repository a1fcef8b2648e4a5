#include "ui/widgets/notice.h"

#include "core/error.h"
#include "ui/models/qt_text.h"
#include "ui/widgets/helpers.h"
#include "ui/widgets/theme.h"

namespace kiloloop::ui {

Notice::Notice() {
    setObjectName("notice");
    setTextFormat(Qt::PlainText);
    setTextInteractionFlags(Qt::TextSelectableByMouse);
    setWordWrap(true);
    setMinimumWidth(1); // A long path must not widen the window.
    hide();
}

void Notice::say(const QString& text, const QColor& colour) {
    if (text == this->text()) return;
    setTextColour(*this, colour);
    setText(text);
    setHidden(text.isEmpty());
}

void Notice::tell(const QString& text) {
    say(text, colour::kQuiet);
}

void Notice::complain(const QString& text) {
    say(text.isEmpty() ? text : "⚠ " + text, colour::kFault);
}

void Notice::attempt(const std::function<void()>& work) {
    try {
        complain({});
        work();
    } catch (const std::exception& error) {
        complain(qt(describe(error)));
    }
}

} // namespace kiloloop::ui
