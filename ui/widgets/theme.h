#pragma once

#include <QColor>

#include <array>

namespace kiloloop::ui {

namespace colour {
inline constexpr QColor kWindow{0x1a, 0x1f, 0x26};
inline constexpr QColor kBase{0x12, 0x16, 0x1b};
inline constexpr QColor kLine{0x38, 0x42, 0x4f};
inline constexpr QColor kText{0xd8, 0xde, 0xe6};
inline constexpr QColor kQuiet{0x8d, 0x99, 0xa8};
inline constexpr QColor kGood{0x6c, 0xc6, 0x8a};
inline constexpr QColor kWarning{0xf0, 0xb4, 0x4c};
inline constexpr QColor kFault{0xf0, 0x76, 0x6c};
/// Drawn over maps, since none of their palettes has it.
inline constexpr QColor kMark{0x00, 0xf0, 0xd0};
/// Okabe and Ito's, which colour-blind readers can tell apart.
inline constexpr std::array<QColor, 6> kSeries{{{0x56, 0xb4, 0xe9},
                                                {0xe6, 0x9f, 0x00},
                                                {0x00, 0x9e, 0x73},
                                                {0xcc, 0x79, 0xa7},
                                                {0xf0, 0xe4, 0x42},
                                                {0xd5, 0x5e, 0x00}}};
} // namespace colour

/// For the whole application: style, palette, font and icon.
void applyTheme();

} // namespace kiloloop::ui
