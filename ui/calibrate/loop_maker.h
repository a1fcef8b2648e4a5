#pragma once

#include "ui/widgets/answer_line.h"
#include "ui/widgets/image_field.h"

#include <QCheckBox>

namespace kiloloop::ui {

/// Makes a control loop with no matrix between two streams, for a calibration to go through.
class LoopMaker : public QWidget {
public:
    LoopMaker(EngineLink& link, AnswerLine& answers);

    /// Forgets what was typed. `sensor` may be empty.
    void suggest(const std::string& sensor);

private:
    void suggestStroke();
    void create();

    EngineLink& m_link;
    AnswerLine& m_answers;
    StreamField* m_sensor;
    StreamField* m_mirror;
    QLineEdit* m_stroke;
    QCheckBox* m_normalize;
};

} // namespace kiloloop::ui
