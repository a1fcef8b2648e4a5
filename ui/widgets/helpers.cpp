#include "ui/widgets/helpers.h"

#include "control/json.h"
#include "core/error.h"
#include "ui/widgets/theme.h"

#include <QBuffer>
#include <QDateTime>

namespace kiloloop::ui {

QPushButton* makeButton(const QString& text, const QString& tip, const std::function<void()>& pressed) {
    auto* button = named(text, new QPushButton{text}, tip);
    button->setAutoDefault(false);
    QObject::connect(button, &QPushButton::clicked, pressed);
    return button;
}

QBoxLayout* rowOf(std::initializer_list<QWidget*> widgets) {
    auto* row = new QHBoxLayout;
    row->setContentsMargins({});
    row->setSpacing(4);
    for (QWidget* widget : widgets) widget != nullptr ? row->addWidget(widget) : row->addStretch();
    return row;
}

QBoxLayout* columnIn(QWidget* panel) {
    auto* column = new QVBoxLayout{panel};
    column->setContentsMargins(4, 4, 4, 4);
    column->setSpacing(4);
    return column;
}

QString plainTip(const QString& text) {
    return text.isEmpty() ? text : "<qt>" + text.toHtmlEscaped() + "</qt>";
}

QString clockTime(double unixSeconds) {
    return QDateTime::fromMSecsSinceEpoch(qRound64(1e3 * unixSeconds)).toString("HH:mm:ss.zzz");
}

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
    setStyleSheet("color: " + colour.name());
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

void pickPaths(QWidget* parent, Pick what, const QString& title, const QString& filter,
               const std::function<void(const QStringList&)>& picked) {
    constexpr std::array kModes{QFileDialog::ExistingFile, QFileDialog::ExistingFiles, QFileDialog::AnyFile,
                                QFileDialog::Directory};
    auto* dialog = new QFileDialog{parent, title, {}, filter};
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setOption(QFileDialog::DontUseNativeDialog);
    dialog->setFileMode(kModes[static_cast<std::size_t>(what)]);
    if (what == Pick::NewFile) {
        dialog->setAcceptMode(QFileDialog::AcceptSave);
        dialog->setDefaultSuffix(filter.section("*.", 1, 1).section(')', 0, 0).trimmed());
    }
    QObject::connect(dialog, &QFileDialog::filesSelected, parent, picked);
    dialog->show();
}

void pickPath(QWidget* parent, Pick what, const QString& title, const QString& filter,
              const std::function<void(const Path&)>& picked) {
    pickPaths(parent, what, title, filter,
              [picked](const QStringList& paths) { picked(paths.value(0).toStdString()); });
}

void savePicture(QWidget& widget, const Path& file, Overwrite overwrite) {
    QBuffer png;
    widget.grab().save(&png, "PNG");
    writeFile(file, png.data().toStdString(), overwrite);
}

} // namespace kiloloop::ui
