#include "ui/modes/gain_blocks.h"

#include "ui/widgets/helpers.h"

namespace kiloloop::ui {
namespace {

constexpr int kFullGain = 100;

} // namespace

GainBlocks::GainBlocks(EngineLink& link, AnswerLine& answers) : m_link(link), m_answers(answers) {
    auto* grid = new QGridLayout{this};
    grid->setContentsMargins({});
    grid->setVerticalSpacing(0);
    for (int block = 0; block < kBlocks; ++block) {
        Slider* slider = m_sliders[block] = named(QString{"block%1"}.arg(block), new Slider{2 * kFullGain},
                                                  "These modes' mean factor on the loop's gain, from 0 to 2");
        connect(slider, &QSlider::valueChanged, this, [this, block](int value) { setBlock(block, value); });
        grid->addWidget(m_labels[block] = new QLabel, block, 0);
        grid->addWidget(slider, block, 1);
    }
}

void GainBlocks::refresh() {
    if (!m_link.selected().control) return present({});
    if (m_answers.busy() || std::exchange(m_asking, true)) return;
    m_answerCounts = true;
    m_link.send("gains", {}, this, [this, loop = m_link.selectedName()](const EngineLink::Answer& answer) {
        m_asking = false;
        if (!m_answerCounts) return;
        m_loop = loop;
        present(answer.refusal.isEmpty() ? answer.fields.at("gains").get<std::vector<double>>()
                                         : std::vector<double>{});
    });
}

void GainBlocks::present(const std::vector<double>& gains) {
    m_gains = gains;
    for (int block = 0; block < kBlocks; ++block) {
        const parallel::Range modes = modesOf(block);
        const double mean = meanGain(modes);
        m_labels[block]->setText(
            modes.size() > 0 ? QString::asprintf("%ld–%ld  ×%.2f", modes.begin, modes.end - 1, mean) : "");
        m_sliders[block]->setEnabled(modes.size() > 0 && mean >= 0 && mean <= 2 && !m_link.replays());
        m_sliders[block]->present(qRound(std::clamp(mean, 0.0, 2.0) * kFullGain));
    }
}

double GainBlocks::meanGain(parallel::Range modes) const {
    double mean = 0;
    for (auto mode = modes.begin; mode < modes.end; ++mode) mean += m_gains[mode] / static_cast<double>(modes.size());
    return mean;
}

// In proportion, so that a mode that was switched off stays off.
void GainBlocks::setBlock(int block, int value) {
    if (m_loop != m_link.selectedName()) return;
    const double mean = meanGain(modesOf(block));
    for (auto mode = modesOf(block).begin; mode < modesOf(block).end; ++mode)
        m_gains[mode] = value / double{kFullGain} * (mean > 0 ? m_gains[mode] / mean : 1);
    m_answerCounts = false;
    m_answers.send("gains", {{"gains", m_gains}});
}

} // namespace kiloloop::ui
