#include "config/key_codecs.h"

#include "core/text.h"
#include "ranks/ranks.h"
#include "realtime/loop_metrics.h"

#include <sched.h>

namespace kiloloop::codec {
namespace {

constexpr unsigned kMaxSensorSide = 16384;
constexpr unsigned kMaxCores = CPU_SETSIZE;
constexpr std::size_t kMaxChannels = 64;
constexpr std::size_t kMaxNameBytes = 64;
constexpr std::array<std::string_view, 3> kBackends{"auto", "cublas", "resident"};

Json writeImage(const ImageSource& source) {
    return source ? Json(source.text()) : Json();
}

Json writeBounds(const std::optional<Bounds>& bounds) {
    const auto asTyped = [](float value) { return jsonNumber(parseNumber(fmt::format("{}", value)).value_or(value)); };
    if (!bounds) return {};
    if (bounds->low == -bounds->high) return asTyped(bounds->high);
    return Json::array({asTyped(bounds->low), asTyped(bounds->high)});
}

/// For a key that takes either. A number in quotes, or with a decimal comma, is not a file's name.
ImageSource imageRatherThanNumber(const KeyValue& value) {
    std::string typed = textOf(value.json());
    std::ranges::replace(typed, ',', '.');
    if (parseNumber(typed)) value.refuse("a number, with a decimal point and no quotes, or an image");
    return value.image();
}

/// One value stands for both.
std::array<KeyValue, 2> xAndY(const KeyValue& value) {
    const std::vector<KeyValue> both = value.list(2);
    if (both.empty() || value.json().is_string()) value.refuse("[x, y]");
    return {both.front(), both.back()};
}

void readName(LoopSettings& s, const KeyValue& value) {
    s.wiring.name = value.streamName();
    if (s.wiring.name.size() > kMaxNameBytes) value.refuse(fmt::format("at most {} bytes long", kMaxNameBytes));
}

void readNormalize(LoopSettings& s, const KeyValue& value) {
    const bool fromStream = streamNamedIn(textOf(value.json())).has_value();
    if (!fromStream && !value.json().is_boolean()) value.refuse("true, false or \"stream:NAME\"");
    s.sensor().fluxStream = fromStream ? value.image().where : "";
    s.sensor().flux = fromStream ? Flux::Given : value.boolean() ? Flux::Summed : Flux::None;
}

Json writeNormalize(const LoopSettings& s) {
    return s.sensor().flux == Flux::Given ? Json(streamText(s.sensor().fluxStream))
                                          : Json(s.sensor().flux == Flux::Summed);
}

void readMaxStep(LoopSettings& s, const KeyValue& value) {
    if (value.is("auto")) return s.maxStep.reset();
    s.maxStep = value.is("none") ? HUGE_VAL : value.number(1 / kMaxFactor, kMaxFactor);
}

Json writeMaxStep(const LoopSettings& s) {
    if (!s.maxStep) return {};
    return std::isinf(*s.maxStep) ? Json("none") : jsonNumber(*s.maxStep);
}

void readFollows(LoopSettings& s, const KeyValue& value) {
    if (value.is("auto")) return s.follows.reset();
    s.follows = value.is("none") ? "" : value.streamName();
}

Json writeFollows(const LoopSettings& s) {
    if (!s.follows) return {};
    return s.follows->empty() ? "none" : *s.follows;
}

void readDevices(LoopSettings& s, const KeyValue& value) {
    std::vector<DeviceId> devices;
    for (const KeyValue& item : value.list(kMaxDevices)) {
        if (item.is("auto") && value.list(kMaxDevices).size() == 1) break;
        const std::string text = item.json().is_number() ? std::to_string(item.whole(0, kMaxCores)) : item.text();
        std::ranges::copy(parseDevices(text), std::back_inserter(devices));
    }
    if (devices.size() > kMaxDevices || value.json() == Json::array())
        value.refuse(fmt::format("\"auto\", or 1 to {} devices", kMaxDevices));
    s.wiring.deviceRequest.devices = devices;
}

Json writeDevices(const LoopSettings& s) {
    if (s.wiring.deviceRequest.devices.empty()) return "auto";
    return namesOf(s.wiring.deviceRequest.devices);
}

void readBackend(LoopSettings& s, const KeyValue& value) {
    static_assert(BackendKind{} == BackendKind::Cpu, "No GPU has the first kind, so \"auto\" can take its place.");
    const std::size_t index = value.choice(kBackends);
    s.wiring.deviceRequest.backend = index == 0 ? std::nullopt : std::optional{static_cast<BackendKind>(index)};
}

void readCores(LoopSettings& s, const KeyValue& value) {
    s.wiring.cores.clear();
    if (value.is("none")) return;
    for (const KeyValue& core : value.list(kMaxCores))
        s.wiring.cores.push_back(static_cast<int>(core.whole(0, kMaxCores - 1)));
}

} // namespace

KeyCodec image(Role role) {
    return {.read = [=](LoopSettings& s, const KeyValue& value) { s[role] = value.image(); },
            .write = [=](const LoopSettings& s) { return writeImage(s[role]); },
            .takesImage = true};
}

KeyCodec name() {
    return {readName, [](const LoopSettings& s) { return Json(s.wiring.name); }};
}

KeyCodec kind() {
    return {
        [](LoopSettings& s, const KeyValue& value) { s.setKind(static_cast<LoopKind>(value.choice(kLoopKindNames))); },
        [](const LoopSettings& s) { return Json(nameOf(s.wiring.kind)); }};
}

KeyCodec rank() {
    return {[](LoopSettings& s, const KeyValue& value) { s.wiring.setRank(0, value.whole(0, Ranks::kMaxRank)); },
            [](const LoopSettings& s) { return Json(s.wiring.rankOf(0)); }};
}

KeyCodec channels() {
    return {[](LoopSettings& s, const KeyValue& value) {
                s.wiring.inputs.clear();
                for (const KeyValue& channel : value.list(kMaxChannels))
                    s.wiring.inputs.push_back(channel.streamName());
            },
            [](const LoopSettings& s) { return s.wiring.stages().sumsChannels() ? Json(s.wiring.inputs) : Json(); }};
}

KeyCodec shape() {
    return {[](LoopSettings& s, const KeyValue& value) {
                s.wiring.shape.reset();
                if (value.is("none") || value.is("auto")) return;
                const std::vector<KeyValue> axes = value.list(2);
                if (axes.empty() || value.json().is_string()) value.refuse("[width, height]");
                s.wiring.shape =
                    Shape{axes[0].whole(1, Matrix::kMaxSide), axes.size() > 1 ? axes[1].whole(1, Matrix::kMaxSide) : 1};
                if (s.wiring.shape->elements() > Matrix::kMaxSide)
                    value.refuse(fmt::format("of at most {} cells", Matrix::kMaxSide));
            },
            [](const LoopSettings& s) { return s.wiring.shape ? Json(s.wiring.shape->axes()) : Json(); }, "auto"};
}

KeyCodec volts() {
    return {[](LoopSettings& s, const KeyValue& value) { s.wiring.volts = value.is("none") ? "" : value.streamName(); },
            [](const LoopSettings& s) { return s.wiring.volts.empty() ? Json() : Json(s.wiring.volts); }};
}

KeyCodec voltsType() {
    return {[](LoopSettings& s, const KeyValue& value) {
                using enum PixelType;
                constexpr std::array kTypes{U8, I8, U16, I16, U32, I32, U64, I64, F16, F32, F64};
                std::array<std::string_view, kTypes.size()> names;
                std::ranges::transform(kTypes, names.begin(), [](PixelType type) { return nameOf(type); });
                s.wiring.voltsType = kTypes[value.choice(names)];
            },
            [](const LoopSettings& s) { return Json(nameOf(s.wiring.voltsType)); }};
}

KeyCodec boundsOrImage(Role role, std::optional<Bounds> LoopSettings::* bounds) {
    return {.read =
                [=](LoopSettings& s, const KeyValue& value) {
                    const bool isImage = value.namesImage();
                    s[role] = isImage ? imageRatherThanNumber(value) : ImageSource{};
                    s.*bounds = isImage ? std::nullopt : std::optional{value.bounds()};
                },
            .write = [=](const LoopSettings& s) { return s.*bounds ? writeBounds(s.*bounds) : writeImage(s[role]); },
            .takesImage = true};
}

KeyCodec taps(Role role, std::vector<double> LoopSettings::* list) {
    return {.read =
                [=](LoopSettings& s, const KeyValue& value) {
                    const bool isImage = value.namesImage();
                    s[role] = isImage ? imageRatherThanNumber(value) : ImageSource{};
                    (s.*list).clear();
                    if (isImage) return;
                    for (const KeyValue& tap : value.list(Filter::kMaxTaps))
                        (s.*list).push_back(tap.number(-kMaxFactor, kMaxFactor));
                    if ((s.*list).empty()) value.refuse("a list of numbers, an image or \"none\"");
                },
            .write =
                [=](const LoopSettings& s) {
                    return (s.*list).empty() ? writeImage(s[role]) : jsonArray(s.*list, jsonNumber);
                },
            .takesImage = true};
}

KeyCodec leak() {
    return {
        .read =
            [](LoopSettings& s, const KeyValue& value) {
                const bool isImage = value.namesImage();
                s[Role::Leak] = isImage ? imageRatherThanNumber(value) : ImageSource{};
                s.leak = isImage ? LoopSettings{}.leak : value.number(0, 1);
            },
        .write = [](const LoopSettings& s) { return s[Role::Leak] ? writeImage(s[Role::Leak]) : jsonNumber(s.leak); },
        .takesImage = true};
}

KeyCodec offset() {
    return {
        .read =
            [](LoopSettings& s, const KeyValue& value) {
                const bool isNumber = value.json().is_number();
                s[Role::Offset] = isNumber ? ImageSource{} : imageRatherThanNumber(value);
                s.offset = isNumber ? std::optional{value.number(-kMaxFactor, kMaxFactor)} : std::nullopt;
            },
        .write = [](const LoopSettings& s) { return s.offset ? jsonNumber(*s.offset) : writeImage(s[Role::Offset]); },
        .takesImage = true};
}

KeyCodec grid() {
    return {
        [](LoopSettings& s, const KeyValue& value) {
            s.sensor().lenslets.grid = {};
            if (value.is("none")) return;
            const auto [x, y] = xAndY(value);
            s.sensor().lenslets.grid = {x.whole(1, kMaxSensorSide), y.whole(1, kMaxSensorSide)};
        },
        [](const LoopSettings& s) { return s.sensor().lenslets.given() ? Json(s.sensor().lenslets.grid) : Json(); }};
}

KeyCodec pitch() {
    return {[](LoopSettings& s, const KeyValue& value) {
                s.sensor().lenslets.pitch = value.is("none") ? 0 : value.number(2, kMaxSensorSide);
            },
            [](const LoopSettings& s) {
                return s.sensor().lenslets.pitch != 0 ? jsonNumber(s.sensor().lenslets.pitch) : Json();
            }};
}

KeyCodec origin() {
    return {[](LoopSettings& s, const KeyValue& value) {
                const auto [x, y] = xAndY(value);
                constexpr double kFurthest = kMaxSensorSide;
                s.sensor().lenslets.origin = {x.number(-kFurthest, kFurthest), y.number(-kFurthest, kFurthest)};
            },
            [](const LoopSettings& s) { return jsonArray(s.sensor().lenslets.origin, jsonNumber); }};
}

KeyCodec maxStep() {
    return {readMaxStep, writeMaxStep, "auto"};
}

KeyCodec normalize() {
    return {readNormalize, writeNormalize};
}

KeyCodec follows() {
    return {readFollows, writeFollows, "auto"};
}

KeyCodec devices() {
    return {readDevices, writeDevices, "auto"};
}

KeyCodec backend() {
    return {readBackend, [](const LoopSettings& s) {
                return Json(
                    kBackends[static_cast<std::size_t>(s.wiring.deviceRequest.backend.value_or(BackendKind::Cpu))]);
            }};
}

KeyCodec cores() {
    return {readCores, [](const LoopSettings& s) { return s.wiring.cores.empty() ? Json() : Json(s.wiring.cores); }};
}

KeyCodec priority() {
    return {[](LoopSettings& s, const KeyValue& value) {
                s.wiring.priority = value.is("none") ? 0 : static_cast<int>(value.whole(0, 99));
            },
            [](const LoopSettings& s) { return s.wiring.priority == 0 ? Json() : Json(s.wiring.priority); }};
}

} // namespace kiloloop::codec
