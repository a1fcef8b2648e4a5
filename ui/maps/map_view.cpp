#include "ui/maps/map_view.h"

#include "image/fits.h"
#include "ui/models/table_model.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/plot.h"
#include "ui/widgets/theme.h"

namespace kiloloop::ui {
namespace {

QToolButton* smallButton(const QString& text, const QString& tip) {
    auto* button = named(text, new QToolButton, tip);
    button->setText(text);
    button->setAutoRaise(true);
    return button;
}

template <typename Choice>
void addChoices(QMenu& menu, const std::vector<std::pair<QString, Choice>>& items, Choice& choice) {
    auto* group = new QActionGroup{&menu};
    for (const auto& [item, value] : items) {
        QAction* action =
            group->addAction(named(item, menu.addAction(item, [&choice, value = value] { choice = value; })));
        action->setCheckable(true);
        QObject::connect(&menu, &QMenu::aboutToShow, action,
                         [action, &choice, value = value] { action->setChecked(choice == value); });
    }
    menu.addSeparator();
}

template <typename Choice>
Choice choiceFrom(const QVariant& stored, Choice last) {
    return static_cast<Choice>(std::clamp(stored.toInt(), 0, static_cast<int>(last)));
}

} // namespace

MapView::MapView(EngineLink& link, Preferences& preferences, const std::function<void()>& closed)
    : m_link(link), m_preferences(preferences), m_roles(link) {
    m_slice->setToolTip("The slice of the cube, from 0");
    m_slice->hide();
    connect(m_slice, &QSpinBox::valueChanged, this, [this](int slice) { m_request.slice = slice; });
    QToolButton* freeze = smallButton("Freeze", "Hold this frame");
    freeze->setCheckable(true);
    connect(freeze, &QToolButton::toggled, this, [this](bool frozen) { m_request.frozen = frozen; });
    QToolButton* options = smallButton("View", "Colours, range, dark, averaging and saving");
    options->setMenu(makeMenu());
    options->setPopupMode(QToolButton::InstantPopup);
    QBoxLayout* header = rowOf({m_title, m_slice, freeze, options});
    header->setStretch(0, 1);
    header->setSpacing(0);
    if (closed) {
        QToolButton* close = smallButton("×", "Close this view");
        connect(close, &QToolButton::clicked, this, closed);
        header->addWidget(close);
    }
    for (const std::size_t end : {0, 1}) {
        QLineEdit* field = m_limitFields[end] = named(end == 0 ? "low" : "high", new QLineEdit);
        field->setToolTip(end == 0 ? "The bottom of the range" : "The top of the range");
        connect(field, &QLineEdit::textEdited, this, [this, end](const QString& text) {
            bool valid = false;
            if (const double value = text.toDouble(&valid); valid && std::isfinite(value))
                (end == 0 ? m_request.lockedLow : m_request.lockedHigh) = value;
        });
    }
    m_limits->setLayout(rowOf({m_limitFields[0], m_limitFields[1]}));
    m_limits->hide();

    QBoxLayout* column = columnIn(this);
    column->setContentsMargins({});
    column->setSpacing(1);
    column->addLayout(header);
    column->addWidget(m_canvas, 3);
    for (QWidget* widget : std::array<QWidget*, 3>{m_limits, m_statistics, m_notice}) column->addWidget(widget);
    connect(&link, &EngineLink::statusChanged, this, &MapView::followLoops);
}

QMenu* MapView::makeMenu() {
    auto* menu = new QMenu{this};
    QMenu& colours = *menu->addMenu("Colours");
    addChoices(colours,
               {{"Viridis", Palette::Viridis},
                {"Inferno", Palette::Inferno},
                {"Grey", Palette::Grey},
                {"Diverging about zero", Palette::Diverging}},
               m_request.palette);
    addChoices(colours, {{"Linear", Scale::Linear}, {"Square root", Scale::SquareRoot}, {"Logarithmic", Scale::Log}},
               m_request.scale);
    addChoices(*menu,
               {{"Automatic range", RangeMode::Automatic},
                {"1st to 99th percentile", RangeMode::Percentile},
                {"The mirror's stroke", RangeMode::Stroke},
                {"Locked range", RangeMode::Locked}},
               m_request.range);
    addChoices(*menu,
               {{"No dark", Dark::None},
                {"Subtract the loop's dark", Dark::OfLoop},
                {"Subtract what is shown now", Dark::Held}},
               m_dark);
    connect(menu->findChild<QAction*>("Subtract what is shown now"), &QAction::triggered, this, [this] {
        const Picture& picture = m_canvas->picture();
        if (!picture.frame) return;
        const auto held = std::make_shared<Image>(*picture.frame);
        if (picture.darkSubtracted && m_request.dark && m_request.dark->shape.fits(held->shape))
            std::ranges::transform(held->values, m_request.dark->values, held->values.begin(), std::plus{});
        m_request.dark = held;
    });
    addChoices(*menu, {{"No averaging", 1}, {"Average 30 pictures", 30}, {"Average 1000 pictures", 1000}},
               m_request.averaged);
    addChoices(*menu->addMenu("Lenslets and slopes"), {{"Show, with slopes five times as long", true}, {"Hide", false}},
               m_showsLenslets);
    named("target", menu->addAction("Target in the middle, or none", this, [this] {
        const Picture& picture = m_canvas->picture();
        if (picture.frame)
            m_canvas->setTarget(m_canvas->target()
                                    ? std::nullopt
                                    : std::optional{QPoint{picture.whole().width() / 2, picture.whole().height() / 2}});
    }));
    menu->addSeparator();
    named("saveFits", menu->addAction("Save as FITS…", this, &MapView::saveFits));
    menu->addAction("Save as PNG…", this, [this] {
        pickPath(this, Pick::NewFile, "Save the picture", "PNG (*.png)", [this](const Path& file) {
            m_notice->attempt([&] { savePicture(*m_canvas, file, Overwrite::Allow); });
        });
    });
    return menu;
}

void MapView::saveFits() {
    // The frame that was shown when it was asked for.
    const std::shared_ptr<const RawImage> frame = m_canvas->picture().pixels;
    if (!frame) return m_notice->complain("There is no frame to save.");
    pickPath(this, Pick::NewFile, "Save the frame", kFitsFilter, [this, frame](const Path& file) {
        m_notice->attempt([&] { writeFits(file, *frame, Overwrite::Allow); });
    });
}

QVariantList MapView::choices() const {
    const bool locked = m_request.range == RangeMode::Locked;
    return {static_cast<int>(m_request.palette),
            static_cast<int>(m_request.scale),
            static_cast<int>(m_request.range),
            locked ? m_request.lockedLow : 0,
            locked ? m_request.lockedHigh : 1,
            m_request.averaged,
            m_dark == Dark::OfLoop,
            m_showsLenslets,
            m_canvas->target().value_or(QPoint{-1, -1})};
}

void MapView::restore(const QVariantList& choices) {
    if (choices.size() != this->choices().size()) return;
    m_request.palette = choiceFrom(choices[0], Palette::Diverging);
    m_request.scale = choiceFrom(choices[1], Scale::Log);
    m_request.range = choiceFrom(choices[2], RangeMode::Locked);
    m_request.lockedLow = choices[3].toDouble();
    m_request.lockedHigh = choices[4].toDouble();
    m_request.averaged = std::max(choices[5].toInt(), 1);
    m_dark = choices[6].toBool() ? Dark::OfLoop : Dark::None;
    m_showsLenslets = choices[7].toBool();
    if (const QPoint target = choices[8].toPoint(); target.x() >= 0) m_canvas->setTarget(target);
}

void MapView::watch(const QString& stream, const QString& title, const ViewRequest& usual) {
    m_title->setText(title);
    m_title->setToolTip(plainTip(title));
    if (stream == this->stream()) return;
    followLoops();
    m_request = {.stream = stream.toStdString(),
                 .frozen = m_request.frozen,
                 .palette = usual.palette,
                 .scale = usual.scale,
                 .range = usual.range};
    m_dark = Dark::None;
    m_showsLenslets = true;
    m_slice->hide();
    m_limits->hide();
    m_canvas->setTarget({});
    m_canvas->showStill({}, {});
    restore(m_preferences["map/" + stream].toList());
    m_keptChoices = choices();
    followLoops();
}

void MapView::followLoops() {
    const std::string& stream = m_request.stream;
    m_request.folder = m_link.folder().path();
    m_request.spots = m_showsLenslets ? m_roles.spots(stream) : std::nullopt;
    m_request.stroke = m_roles.stroke(stream);
    if (m_dark != Dark::Held) m_request.dark = m_dark == Dark::OfLoop ? m_roles.dark(stream) : nullptr;
    m_canvas->expectFrames(m_roles.expectsFrames(stream));
    if (std::exchange(m_keptChoices, choices()) != choices()) m_preferences.set("map/" + this->stream(), m_keptChoices);
}

void MapView::present() {
    const Picture& picture = m_canvas->picture();
    m_slice->setRange(picture.ring ? -1 : 0, picture.slices - 1);
    m_slice->setSpecialValueText(picture.ring ? "newest" : "");
    if (m_slice->isHidden()) m_slice->setValue(m_slice->minimum());
    m_slice->setVisible(picture.slices > 1 && !(picture.ring && m_link.replays()));

    const bool locked = m_request.range == RangeMode::Locked;
    if (!locked) std::tie(m_request.lockedLow, m_request.lockedHigh) = std::pair{picture.low, picture.high};
    if (locked && m_limits->isHidden()) {
        m_limitFields[0]->setText(QString::number(m_request.lockedLow));
        m_limitFields[1]->setText(QString::number(m_request.lockedHigh));
    }
    m_limits->setVisible(locked);

    // Not while the mouse is down: the picture would shrink under it.
    if (QApplication::mouseButtons() == Qt::NoButton) presentRegion();
}

void MapView::presentRegion() {
    const Picture& picture = m_canvas->picture();
    const Statistics& region = picture.region;
    const bool marked = picture.frame && region.count > 1;
    m_statistics->tell(marked ? QString::asprintf("%zu values: mean %.4g, σ %.3g, %.4g to %.4g", region.count,
                                                  region.mean(), region.deviation(), region.lowest, region.highest)
                              : "");
    if (marked && m_profiles == nullptr) {
        m_profiles = new Plot{{}, {}};
        m_profiles->addLine(colour::kSeries[0], "mean at each x");
        m_profiles->addLine(colour::kSeries[1], "at each y");
        m_profiles->showLegend();
        static_cast<QBoxLayout*>(layout())->addWidget(m_profiles, 2);
    }
    if (m_profiles != nullptr) m_profiles->setVisible(marked && !picture.isVector());
    if (!marked) return;
    m_profiles->graph(0)->setData(indices(picture.meanAtX.size()), picture.meanAtX, true);
    m_profiles->graph(1)->setData(indices(picture.meanAtY.size()), picture.meanAtY, true);
    m_profiles->rescaleAxes();
    m_profiles->redraw();
}

} // namespace kiloloop::ui
