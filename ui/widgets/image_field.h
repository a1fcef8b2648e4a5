#pragma once

#include "ui/models/engine_link.h"

#include <QComboBox>
#include <QLineEdit>

namespace kiloloop::ui {

/// A line for an image's path or `stream:NAME`, with a menu to pick either.
class ImageField : public QLineEdit {
public:
    explicit ImageField(const EngineLink& link);
};

/// A stream's name, to be typed or picked from those there are.
class StreamField : public QComboBox {
public:
    explicit StreamField(const EngineLink& link);
    void showPopup() override;

private:
    const EngineLink& m_link;
};

} // namespace kiloloop::ui
