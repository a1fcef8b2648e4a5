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

/// The items are in the order of the enumeration.
template <typename Choice>
void addChoices(QMenu& menu, const QStringList& items, Choice& choice) {
    auto* group = new QActionGroup{&menu};
    for (const QString& item : items) {
        const auto value = static_cast<Choice>(group->actions().size());
        QAction* action = group->addAction(named(item, menu.addAction(item, [&choice, value] { choice = value; })));
        action->setCheckable(true);
        QObject::connect(&menu, &QMenu::aboutToShow, action,
                         [action, &choice, value] { action->setChecked(choice == value); });
    }
    menu.addSeparator();
}

} // namespace

MapView::MapView(const EngineLink& link, const std::function<void()>& closed)
    : m_link(link), m_feed(kRedrawPeriod, [this] { return planLook(); }) {
    m_title->setTextFormat(Qt::PlainText);
    m_title->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    m_slice->setToolTip("The slice of the cube, from 0");
    m_slice->hide();
    QToolButton* freeze = smallButton("Freeze", "Hold this frame");
    freeze->setCheckable(true);
    connect(freeze, &QToolButton::toggled, this, [this](bool frozen) { m_request.frozen = frozen; });
    QToolButton* options = smallButton("View", "Colours, scale, range and saving");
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
        QLineEdit* field = m_limitFields[end] = new QLineEdit;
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
    addChoices(*menu, {"Viridis", "Inferno", "Grey", "Diverging about zero"}, m_request.palette);
    addChoices(*menu, {"Linear", "Square root", "Logarithmic"}, m_request.scale);
    addChoices(*menu, {"Automatic range", "1st to 99th percentile", "Locked range"}, m_request.range);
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

void MapView::watch(const QString& stream, const QString& title, Palette palette, Scale scale) {
    m_title->setText(title);
    m_title->setToolTip(plainTip(title));
    if (stream == this->stream()) return;
    m_request = {.stream = stream.toStdString(), .frozen = m_request.frozen, .palette = palette, .scale = scale};
    m_canvas->setPicture({});
    followLoops();
}

void MapView::followLoops() {
    m_canvas->setGrid({});
    for (const LoopSummary& loop : m_link.loops()) {
        const std::string prefix = loop.inputs.size() > 1 ? m_request.stream + '.' : "";
        if (!loop.setting(prefix + "grid").is_array() || loop.setting(prefix + "input") != m_request.stream) continue;
        Lenslets lenslets;
        loop.setting(prefix + "grid").get_to(lenslets.grid);
        loop.setting(prefix + "pitch").get_to(lenslets.pitch);
        loop.setting(prefix + "origin").get_to(lenslets.origin);
        m_canvas->setGrid(lenslets);
    }
}

Task MapView::planLook() {
    if (!isVisible() || m_request.stream.empty()) return {};
    m_request.folder = m_link.folder().path();
    m_request.slice = m_slice->isVisible() ? m_slice->value() : -1;
    return [this, request = m_request]() -> Delivery {
        std::optional<Picture> picture = m_source.look(request);
        if (!picture) return {};
        return [this, request, picture = std::move(*picture)] {
            if (request.stream == m_request.stream) present(picture);
        };
    };
}

void MapView::present(const Picture& picture) {
    m_canvas->setPicture(picture);
    m_slice->setRange(picture.ring ? -1 : 0, picture.slices - 1);
    m_slice->setSpecialValueText(picture.ring ? "newest" : "");
    if (m_slice->isHidden()) m_slice->setValue(m_slice->minimum());
    m_slice->setVisible(picture.slices > 1);

    const bool locked = m_request.range == RangeMode::Locked;
    if (!locked) std::tie(m_request.lockedLow, m_request.lockedHigh) = std::pair{picture.low, picture.high};
    if (locked && m_limits->isHidden()) {
        m_limitFields[0]->setText(QString::number(m_request.lockedLow));
        m_limitFields[1]->setText(QString::number(m_request.lockedHigh));
    }
    m_limits->setVisible(locked);

    // Not while the mouse is down: the picture would shrink under it.
    if (QApplication::mouseButtons() != Qt::NoButton) return;
    const Statistics& region = picture.region;
    const bool marked = picture.frame && region.count > 1;
    m_statistics->tell(marked ? QString::asprintf("%zu values: mean %.4g, σ %.3g, %.4g to %.4g", region.count,
                                                  region.mean(), region.deviation(), region.lowest, region.highest)
                              : "");
    if (marked && m_cuts == nullptr) {
        m_cuts = new Plot{{}, {}};
        m_cuts->addLine(colour::kSeries[0], "cut along x");
        m_cuts->addLine(colour::kSeries[1], "along y");
        m_cuts->showLegend();
        static_cast<QBoxLayout*>(layout())->addWidget(m_cuts, 2);
    }
    if (m_cuts != nullptr) m_cuts->setVisible(marked && !picture.isVector());
    if (!marked) return;
    m_cuts->graph(0)->setData(indices(picture.cutX.size()), picture.cutX, true);
    m_cuts->graph(1)->setData(indices(picture.cutY.size()), picture.cutY, true);
    m_cuts->rescaleAxes();
    m_cuts->redraw();
}

} // namespace kiloloop::ui
