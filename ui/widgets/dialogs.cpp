#include "ui/widgets/dialogs.h"

#include "ui/widgets/helpers.h"

#include <QFileDialog>

namespace kiloloop::ui {

namespace {

/// Qt's own refuses a folder that does not exist yet, though whoever asked for one will make it.
class FileDialog : public QFileDialog {
public:
    using QFileDialog::QFileDialog;

    void accept() override {
        const QString typed = selectedFiles().value(0);
        if (fileMode() != Directory || typed.isEmpty() || QFileInfo::exists(typed)) return QFileDialog::accept();
        emit filesSelected({typed});
        done(Accepted);
    }
};

} // namespace

QMessageBox* showMessage(QWidget* parent, const QString& text, QMessageBox::StandardButtons buttons) {
    auto* box = new QMessageBox{QMessageBox::NoIcon, "kiloloop", {}, buttons, parent};
    box->setTextFormat(Qt::PlainText);
    box->setText(text);
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->setModal(false);
    box->show();
    return box;
}

void confirm(QWidget* parent, const QString& question, const QString& verb, const std::function<void()>& act) {
    QMessageBox* box = showMessage(parent, question, QMessageBox::Cancel);
    QObject::connect(named(verb, box->addButton(verb, QMessageBox::AcceptRole)), &QPushButton::clicked, parent, act,
                     Qt::QueuedConnection);
    box->setDefaultButton(QMessageBox::Cancel);
}

void pickPaths(QWidget* parent, Pick what, const QString& title, const QString& filter,
               const std::function<void(const QStringList&)>& picked) {
    constexpr std::array kModes{QFileDialog::ExistingFile, QFileDialog::ExistingFiles, QFileDialog::AnyFile,
                                QFileDialog::Directory};
    auto* dialog = new FileDialog{parent, title, what == Pick::Folder ? QDir::currentPath() : QString{}, filter};
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setOption(QFileDialog::DontUseNativeDialog);
    dialog->setFileMode(kModes[static_cast<std::size_t>(what)]);
    if (what == Pick::NewFile) {
        dialog->setAcceptMode(QFileDialog::AcceptSave);
        dialog->setDefaultSuffix(filter.section("*.", 1, 1).section(')', 0, 0).trimmed());
    }
    dialog->setOption(QFileDialog::DontConfirmOverwrite); // Qt's own question is modal.
    QObject::connect(dialog, &QFileDialog::filesSelected, parent, [=](const QStringList& paths) {
        if (what != Pick::NewFile || !QFileInfo::exists(paths.value(0))) return picked(paths);
        confirm(parent, QString{"%1 exists. Replace it?"}.arg(paths[0]), "Replace", [=] { picked(paths); });
    });
    dialog->show();
}

void pickPath(QWidget* parent, Pick what, const QString& title, const QString& filter,
              const std::function<void(const Path&)>& picked) {
    pickPaths(parent, what, title, filter,
              [picked](const QStringList& paths) { picked(paths.value(0).toStdString()); });
}

} // namespace kiloloop::ui
