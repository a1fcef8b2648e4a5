#include "ui/widgets/theme.h"

#include <QApplication>
#include <QFile>
#include <QFont>
#include <QIcon>
#include <QPalette>

/// A static library's resources must be named from outside any namespace.
static void loadResources() {
    Q_INIT_RESOURCE(resources);
}

namespace kiloloop::ui {

void applyTheme() {
    loadResources();
    QApplication::setOrganizationName("kiloloop");
    QApplication::setApplicationName("kiloloop");
    QApplication::setWindowIcon(QIcon{":/kiloloop.png"});
    QApplication::setStyle("Fusion");
    QPalette palette{colour::kLine.darker(130), colour::kWindow};
    for (const QPalette::ColorRole role :
         {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::HighlightedText}) {
        palette.setColor(role, colour::kText);
        palette.setColor(QPalette::Disabled, role, colour::kQuiet.darker(130));
    }
    palette.setColor(QPalette::Base, colour::kBase);
    palette.setColor(QPalette::PlaceholderText, colour::kQuiet.darker(130));
    palette.setColor(QPalette::Highlight, {0x22, 0x3a, 0x52});
    QApplication::setPalette(palette);
    QFont font = QApplication::font();
    font.setPointSize(9);
    QApplication::setFont(font);
    if (QFile sheet{":/theme.qss"}; sheet.open(QIODevice::ReadOnly)) qApp->setStyleSheet(sheet.readAll());
}

} // namespace kiloloop::ui
