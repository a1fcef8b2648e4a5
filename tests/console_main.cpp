#include "support/suite.h"
#include "ui/widgets/theme.h"

#include <QApplication>
#include <QTemporaryDir>

int main(int argc, char** argv) {
    const QTemporaryDir settings;
    qputenv("XDG_CONFIG_HOME", settings.path().toUtf8());
    qputenv("QT_QPA_PLATFORM", "offscreen");
    const QApplication application{argc, argv};
    kiloloop::ui::applyTheme();
    return kiloloop::test::runSuites(QCoreApplication::arguments());
}
