#include "ui/widgets/helpers.h"

#include <QBuffer>
#include <QDateTime>

namespace kiloloop::ui {

QPushButton* makeButton(const QString& text, const QString& tip, const std::function<void()>& pressed) {
    auto* button = named(text, new QPushButton{text}, tip);
    button->setAutoDefault(false);
    QObject::connect(button, &QPushButton::clicked, pressed);
    return button;
}

QLabel* makeLabel() {
    auto* label = new QLabel;
    label->setTextFormat(Qt::PlainText);
    label->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    return label;
}

QLabel* makeHeading(const QString& text) {
    QLabel* heading = named("heading", makeLabel());
    heading->setText(text);
    return heading;
}

void setTextColour(QWidget& widget, const QColor& colour) {
    if (const QString sheet = "color: " + colour.name(); widget.styleSheet() != sheet) widget.setStyleSheet(sheet);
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

QString clockTime(double unixSeconds) {
    return QDateTime::fromMSecsSinceEpoch(qRound64(1e3 * unixSeconds)).toString("HH:mm:ss.zzz");
}

void savePicture(QWidget& widget, const Path& file, Overwrite overwrite) {
    QBuffer png;
    widget.grab().save(&png, "PNG");
    writeFile(file, png.data().toStdString(), overwrite);
}

} // namespace kiloloop::ui
