#pragma once

#include "config/loop_keys.h"

/// The types of a loop's keys. Where one takes a `field`, that gives a reference to a member of either constness.
namespace kiloloop::codec {

/// No factor or level may be larger, so that products of them stay finite.
inline constexpr double kMaxFactor = 1e30;

KeyCodec number(auto field, double least, double most) {
    return {[=](LoopSettings& s, const KeyValue& value) { field(s) = value.number(least, most); },
            [=](const LoopSettings& s) { return jsonNumber(field(s)); }};
}

KeyCodec optionalNumber(auto field, std::string_view unset, double least, double most) {
    return {[=](LoopSettings& s, const KeyValue& value) {
                field(s) =
                    value.is("none") || value.is("auto") ? std::nullopt : std::optional{value.number(least, most)};
            },
            [=](const LoopSettings& s) { return field(s) ? jsonNumber(field(s).value_or(0)) : Json(); }, unset};
}

KeyCodec whole(auto field, unsigned least, unsigned most) {
    return {[=](LoopSettings& s, const KeyValue& value) { field(s) = value.whole(least, most); },
            [=](const LoopSettings& s) { return Json(field(s)); }};
}

KeyCodec optionalWhole(auto field, std::string_view unset, unsigned least, unsigned most) {
    return {[=](LoopSettings& s, const KeyValue& value) {
                field(s) = value.is(unset) ? std::nullopt : std::optional{value.whole(least, most)};
            },
            [=](const LoopSettings& s) { return field(s) ? Json(field(s).value_or(0)) : Json(); }, unset};
}

KeyCodec boolean(auto field) {
    return {[=](LoopSettings& s, const KeyValue& value) { field(s) = value.boolean(); },
            [=](const LoopSettings& s) { return Json(field(s)); }};
}

/// `words` are in the order of the field's enumeration.
KeyCodec choice(auto field, std::span<const std::string_view> words) {
    return {[=](LoopSettings& s, const KeyValue& value) {
                field(s) = static_cast<std::decay_t<decltype(field(s))>>(value.choice(words));
            },
            [=](const LoopSettings& s) { return Json(words[static_cast<std::size_t>(field(s))]); }};
}

KeyCodec stream(auto field) {
    return {[=](LoopSettings& s, const KeyValue& value) { field(s) = value.streamName(); },
            [=](const LoopSettings& s) { return Json(field(s)); }};
}

KeyCodec image(Role role);
KeyCodec boundsOrImage(Role role, std::optional<Bounds> LoopSettings::* bounds);

KeyCodec taps(Role role, std::vector<double> LoopSettings::* list);

// Each of these is for the key of its name.
KeyCodec name();
KeyCodec kind();
KeyCodec rank();
KeyCodec channels();
KeyCodec shape();
KeyCodec volts();
KeyCodec voltsType();
KeyCodec grid();
KeyCodec pitch();
KeyCodec origin();
KeyCodec offset();
KeyCodec leak();
KeyCodec maxStep();
KeyCodec normalize();
KeyCodec follows();
KeyCodec devices();
KeyCodec backend();
KeyCodec cores();
KeyCodec priority();

} // namespace kiloloop::codec
