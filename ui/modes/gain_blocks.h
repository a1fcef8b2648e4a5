#pragma once

#include "parallel/executor.h"
#include "ui/widgets/answer_line.h"
#include "ui/widgets/slider.h"

namespace kiloloop::ui {

/// The selected loop's modal gains, with a slider for each block of modes.
class GainBlocks : public QWidget {
public:
    GainBlocks(EngineLink& link, AnswerLine& answers);

    void refresh();
    const std::vector<double>& gains() const { return m_gains; }

private:
    static constexpr int kBlocks = 6;

    parallel::Range modesOf(int block) const { return parallel::upTo(m_gains.size()).part(block, kBlocks); }
    double meanGain(parallel::Range modes) const;
    void present(const std::vector<double>& gains);
    void setBlock(int block, int value);

    EngineLink& m_link;
    AnswerLine& m_answers;
    std::array<Slider*, kBlocks> m_sliders{};
    std::array<QLabel*, kBlocks> m_labels{};
    std::vector<double> m_gains;
    /// Whose they are.
    QString m_loop;
    /// Whether a question is on its way, and no slider has moved since it was asked.
    bool m_asking = false;
    bool m_answerCounts = false;
};

} // namespace kiloloop::ui
