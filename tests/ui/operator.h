#pragma once

#include "support/site.h"
#include "support/suite.h"
#include "ui/main_window.h"
#include "ui/maps/map_view.h"
#include "ui/widgets/helpers.h"

#include <QAbstractItemModelTester>
#include <QApplication>
#include <QDialogButtonBox>
#include <QLineEdit>
#include <QMimeData>
#include <QTabBar>
#include <QTableView>

namespace kiloloop::test {

/// A control loop from "in" to "out", for `furnish` to supply.
inline const std::string kControl = "[[loop]]\nname = 'main'\nkind = 'control'\ninput = 'in'\noutput = 'out'\nmatrix = "
                                    "'a.fits'\nstroke = 9\nstale_seconds = 100\n";

inline void furnish(Site& site) {
    site.writeImage("a.fits", {2, 2}, Values{1, 0, 0, 2});
    site.writeImage("b.fits", {2, 2}, Values{0, 3, 4, 0});
    site.writeImage("wide.fits", {3, 2}, Values(6));
    site.create("in", {2});
}

/// Works a real window with clicks and keys, and holds every table's model to Qt's rules meanwhile.
class Operator {
public:
    explicit Operator(Session& session, QSize size = {1366, 768}) : window(session, size) {
        window.show();
        for (QAbstractTableModel* model : window.findChildren<QAbstractTableModel*>())
            new QAbstractItemModelTester{model, model};
        see([this] { return !find<QLabel>("summary")->text().contains("Streams in    "); }, "the first status");
    }

    /// Like `await`, while the window goes on.
    static void see(const std::function<bool()>& condition, const std::string& what) {
        await(
            [&] {
                QTest::qWait(5);
                return condition();
            },
            what);
    }

    /// By its name, within those before it in the path; null while it is not there.
    QObject* look(const QString& path) {
        QObject* found = &window;
        for (const QString& name : path.split('/'))
            found = found != nullptr ? found->findChild<QObject*>(name) : nullptr;
        return found;
    }

    /// Waits until it is there.
    template <typename Widget>
    Widget* find(const QString& path) {
        see([&] { return look(path) != nullptr; }, path.toStdString());
        return &dynamic_cast<Widget&>(*look(path));
    }

    void click(const QString& path) {
        QWidget* widget = nullptr;
        // It is looked for each time, since some are made anew meanwhile, as the alarms' buttons are.
        const auto usable = [&] {
            widget = qobject_cast<QWidget*>(look(path));
            return widget != nullptr && widget->isEnabled() && widget->isVisible();
        };
        see(usable, path.toStdString() + " to be usable");
        QTest::mouseClick(widget, Qt::LeftButton, {}, {8, widget->height() / 2});
    }

    /// One of the docked panels, by its tab.
    void show(const QString& panel, QWidget* within = nullptr) {
        for (QTabBar* bar :
             (within != nullptr ? within : &window)->findChildren<QTabBar*>(Qt::FindDirectChildrenOnly)) {
            for (int tab = 0; tab < bar->count() && bar->isVisible(); ++tab) {
                if (bar->tabText(tab) == panel) QTest::mouseClick(bar, Qt::LeftButton, {}, bar->tabRect(tab).center());
            }
        }
    }

    void type(const QString& path, const QString& text) {
        auto* field = find<QWidget>(path);
        QTest::keyClick(field, Qt::Key_A, Qt::ControlModifier);
        QTest::keyClicks(field, text);
    }

    /// By the command's shortcut.
    void press(const QString& command) {
        const QAction* action = window.findChild<QAction*>(command);
        window.activateWindow();
        see([&] { return action->isEnabled() && window.isActiveWindow(); }, command.toStdString() + " to be usable");
        QTest::keySequence(&window, action->shortcut());
    }

    void drop(const Path& file) {
        QMimeData dropped;
        dropped.setUrls({QUrl::fromLocalFile(qt(file.string()))});
        QDragEnterEvent enter{{}, Qt::CopyAction, &dropped, {}, {}};
        QDropEvent drop{{}, Qt::CopyAction, &dropped, {}, {}};
        QApplication::sendEvent(&window, &enter);
        QApplication::sendEvent(&window, &drop);
    }

    void pick(const Path& file) {
        auto* field = find<QLineEdit>("fileNameEdit");
        const QPointer dialog{field->window()};
        field->setText(qt(file.string()));
        QTest::keyClick(field, Qt::Key_Return);
        see([&] { return dialog.isNull(); }, "the file dialog to close");
    }

    /// Chooses the folder that the dialog opens on, which is the working one.
    void acceptFolder() {
        const QPointer dialog{find<QWidget>("fileNameEdit")->window()};
        QTest::mouseClick(dialog->findChild<QDialogButtonBox*>()->button(QDialogButtonBox::Open), Qt::LeftButton);
        see([&] { return dialog.isNull(); }, "the file dialog to close");
    }

    void seeInTable(const QString& path, const QString& words) {
        const QAbstractItemModel* model = find<QTableView>(path)->model();
        see(
            [&] {
                for (int cell = 0; cell < model->rowCount() * model->columnCount(); ++cell) {
                    if (model->index(cell / model->columnCount(), cell % model->columnCount())
                            .data()
                            .toString()
                            .contains(words))
                        return true;
                }
                return false;
            },
            words.toStdString() + " in " + path.toStdString());
    }

    void seeNotice(const QString& within, const QString& words) {
        QStringList shown;
        const auto said = [&] {
            shown.clear();
            for (const QLabel* notice : find<QWidget>(within)->findChildren<QLabel*>("notice")) {
                if (!notice->visibleRegion().isEmpty()) shown << notice->text();
            }
            return !shown.filter(words).isEmpty();
        };
        if (const QString failure = refusalOf([&] { see(said, words.toStdString()); }); !failure.isEmpty())
            throw Error{(failure + ", and saw: " + shown.join(" | ")).toStdString()};
    }

    void seeText(const QString& path, const QString& words) {
        see([&] { return find<QLabel>(path)->text().contains(words); },
            words.toStdString() + " in " + path.toStdString());
    }

    void seeInMap(const QString& name, const Values& values) {
        const ui::Picture& picture = find<ui::MapView>(name)->canvas().picture();
        see([&] { return picture.frame && valuesOf(*picture.frame) == values; }, "the values in " + name.toStdString());
    }

    ui::MainWindow window;
};

} // namespace kiloloop::test
