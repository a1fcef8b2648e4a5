#include "config/key_value.h"
#include "config/typed_value.h"
#include "simulator/disturbance.h"
#include "ui/maps/map_canvas.h"
#include "ui/maps/stream_roles.h"
#include "ui/models/loop_facts.h"
#include "ui/panels/panels.h"
#include "ui/widgets/answer_line.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/job_bar.h"

#include <QLineEdit>
#include <QScrollArea>

namespace kiloloop::ui {
namespace {

/// The mirror that the selected loop is or writes to; failing that, a control loop's own; failing that, the first.
const LoopSummary* mirrorToShow(const EngineLink& link) {
    const LoopSummary& selected = link.selected();
    if (const LoopSummary* mirror = mirrorWithChannel(link.status(), outputOf(selected))) return mirror;
    if (selected.mirror || selected.control) return &selected;
    const auto first =
        std::ranges::find_if(link.loops(), [](const LoopSummary& loop) { return loop.mirror.has_value(); });
    return first != link.loops().end() ? &*first : nullptr;
}

class MirrorPanel : public QWidget {
public:
    explicit MirrorPanel(EngineLink& link) : m_link(link), m_roles(link) {
        m_scroll->setWidgetResizable(true);
        m_scroll->setFrameShape(QFrame::NoFrame);
        for (const auto& [field, hint] : {std::pair{m_rms, "rms"}, {m_wind, "wind"}, {m_tone, "tone, Hz"}}) {
            field->setPlaceholderText(hint);
            field->setFixedWidth(70);
        }
        QBoxLayout* controls = rowOf(
            {new QLabel{"Disturb"}, m_channel, m_rms, m_wind, m_tone,
             makeButton("Play", "Until it is cancelled. The channel is then as it was found", [this] { disturb(); }),
             m_job.get()});
        controls->setStretchFactor(m_job.get(), 1);
        m_channel->setSizeAdjustPolicy(QComboBox::AdjustToContents);
        m_disturbing->setLayout(controls);
        QBoxLayout* column = columnIn(this);
        column->addWidget(m_scroll, 1);
        column->addWidget(m_answers);
        column->addWidget(m_disturbing);
        connect(&link, &EngineLink::statusChanged, this, &MirrorPanel::follow);
        connect(&link, &EngineLink::openingEveryLoop, this, [this] { m_job->cancel(); });
        connect(&link, &EngineLink::engineChanged, this, [this] {
            m_job->cancel();
            m_shown.clear();
        });
    }

private:
    void follow() {
        if (!m_job->running()) m_link.setDisturbed({});
        const LoopSummary* mirror = mirrorToShow(m_link);
        const QStringList channels =
            mirror != nullptr && mirror->kind == "mirror" ? qtList(mirror->inputs) : QStringList{};
        const QStringList shown =
            mirror != nullptr ? QStringList{qt(mirror->name), qt(outputOf(*mirror))} + channels : QStringList{""};
        if (!m_link.live()) return m_job->cancel();
        if (std::exchange(m_shown, shown) != shown) build(mirror, channels);
        const StrokeSetting stroke = mirror != nullptr ? m_roles.stroke(outputOf(*mirror)) : StrokeSetting{};
        for (MapCanvas* canvas : m_canvases) {
            canvas->request().folder = m_link.folder().path();
            canvas->request().stroke = stroke;
        }
    }

    void build(const LoopSummary* mirror, const QStringList& channels) {
        m_canvases.clear();
        m_channel->clear();
        m_rms->clear(); // It was in another mirror's units.
        m_disturbing->setVisible(!channels.empty() || m_job->running());
        auto* page = new QWidget;
        page->setLayout(rowOf({}));
        if (mirror == nullptr) page->layout()->addWidget(new QLabel{"No loop drives a mirror."});
        if (mirror != nullptr) page->layout()->addWidget(makeTile(*mirror, qt(outputOf(*mirror)), false));
        for (const QString& channel : channels) {
            page->layout()->addWidget(makeTile(*mirror, channel, true));
            if (writerOf(m_link.status(), channel.toStdString()) == nullptr) m_channel->addItem(channel);
        }
        m_channel->setCurrentIndex(m_channel->count() - 1); // The flat is usually the first.
        m_scroll->setWidget(page);
    }

    QWidget* makeTile(const LoopSummary& mirror, const QString& stream, bool isChannel) {
        const bool isSum = !isChannel && mirror.mirror;
        MapCanvas* canvas = m_canvases.emplace_back(named("map", new MapCanvas{100ms}));
        canvas->request() = {.stream = stream.toStdString(), .palette = Palette::Diverging, .range = RangeMode::Stroke};
        canvas->expectFrames(false);
        QLabel* title = makeLabel();
        title->setText(isSum ? stream + " (the sum)" : stream);
        Json request{{"loop", mirror.name}};
        if (isChannel) request["channel"] = stream.toStdString();
        const QString question = isSum ? "Zero every channel of \"%1\", its flat too?" : "Zero \"%1\"?";
        QPushButton* zero = makeButton("Zero", isSum ? "Clear every channel" : "Clear it", [=, this] {
            confirm(this, question.arg(stream) + " What it holds now is lost.", "Zero it",
                    [=, this] { m_answers->send("zero", request); });
        });
        zero->setFixedWidth(zero->fontMetrics().horizontalAdvance("Zero") + 16);
        auto* tile = named("tile:" + stream, new QWidget);
        tile->setMinimumWidth(130);
        QBoxLayout* column = columnIn(tile);
        column->setContentsMargins({});
        QBoxLayout* header = rowOf({zero, title});
        header->setStretch(1, 1);
        column->addLayout(header);
        column->addWidget(canvas, 1);
        return tile;
    }

    void disturb() {
        m_job->notice().attempt([this] {
            const auto number = [](const QLineEdit* field, double least, double most) {
                const Json typed = parseTypedValue(field->text().toStdString());
                return field->text().isEmpty()
                           ? std::nullopt
                           : std::optional{KeyValue{field->objectName().toStdString(), typed, {}}.number(least, most)};
            };
            Disturbance disturbance{.rms = number(m_rms, 1e-30, 1e30).value_or(0), .wind = number(m_wind, 0, 1e3)};
            disturbance.toneHz = number(m_tone, 1e-3, disturbance.rateHz / 2);

            if (disturbance.rms == 0) throw SetupError{"Give the rms, in the mirror's units."};
            if (m_channel->count() == 0)
                throw SetupError{"Every channel is some loop's output.", "Add one for disturbances."};
            if (!m_job->running()) m_link.setDisturbed(m_channel->currentText());
            m_job->run([disturbance, folder = m_link.folder(),
                        channel = m_channel->currentText().toStdString()](const Progress& progress) -> Delivery {
                progress.report(NAN, "Disturbing " + channel);
                playDisturbance(folder, {.mirror = channel}, disturbance, progress);
                return [] {};
            });
        });
    }

    EngineLink& m_link;
    StreamRoles m_roles;
    QScrollArea* m_scroll = new QScrollArea;
    std::vector<MapCanvas*> m_canvases;
    /// The loop's name, its output and its channels.
    QStringList m_shown;
    AnswerLine* m_answers = new AnswerLine{m_link};
    QWidget* m_disturbing = new QWidget;
    QComboBox* m_channel = named("channel", new QComboBox);
    QLineEdit* m_rms = named("rms", new QLineEdit, "The size of the disturbance, in the mirror's units");
    QLineEdit* m_wind = named("wind", new QLineEdit,
                              "Turbulence, blown at this multiple of one actuator in 80 ms; 1 unless there is a tone");
    QLineEdit* m_tone = named("tone", new QLineEdit, "A tip that shakes at this frequency");
    std::unique_ptr<JobBar> m_job = std::make_unique<JobBar>();
};

} // namespace

QWidget* makeMirrorPanel(EngineLink& link) {
    return new MirrorPanel{link};
}

} // namespace kiloloop::ui
