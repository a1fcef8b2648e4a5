#pragma once

#include <QComboBox>
#include <QSettings>

namespace kiloloop::ui {

/// What the operator has chosen to look at, and how. It lasts from one run to the next, or only as long as a window.
class Preferences {
public:
    explicit Preferences(bool lasting) : m_lasting(lasting) {
        if (lasting) m_values = QSettings{}.value("preferences").toMap();
    }

    QVariant operator[](const QString& key) const { return m_values.value(key); }
    void set(const QString& key, const QVariant& value) {
        if (std::exchange(m_values[key], value) != value && m_lasting) QSettings{}.setValue("preferences", m_values);
    }

    /// Restores the box's choice, and keeps it from now on, under the box's name.
    void bind(QComboBox& box) {
        if (const int kept = box.findText((*this)[box.objectName()].toString()); kept >= 0) box.setCurrentIndex(kept);
        QObject::connect(&box, &QComboBox::currentTextChanged,
                         [this, name = box.objectName()](const QString& text) { set(name, text); });
    }

private:
    bool m_lasting;
    QVariantMap m_values;
};

} // namespace kiloloop::ui
