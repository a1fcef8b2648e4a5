#include "ui/models/loop_facts.h"

#include "config/key_value.h"
#include "ui/models/qt_text.h"

namespace kiloloop::ui {

const LoopSummary* writerOf(const EngineStatus& status, const std::string& stream) {
    const auto writer = std::ranges::find(status.loops, stream, outputOf);
    return writer != status.loops.end() ? &*writer : nullptr;
}

const LoopSummary* mirrorWithChannel(const EngineStatus& status, const std::string& stream) {
    const auto mirror = std::ranges::find_if(status.loops, [&](const LoopSummary& loop) {
        return loop.mirror && std::ranges::count(loop.inputs, stream) != 0;
    });
    return mirror != status.loops.end() ? &*mirror : nullptr;
}

QString textOfSetting(const Json& value) {
    return qt(value.is_string() || value.is_null() ? textOf(value) : compactJson(value));
}

std::string outputOf(const LoopSummary& loop) {
    return textOf(loop.setting("output"));
}

std::string sensorKey(const LoopSummary& loop, const std::string& input, std::string_view key) {
    return (loop.inputs.size() > 1 ? input + '.' : "") + std::string{key};
}

std::optional<Bounds> strokeBoundsOf(const LoopSummary& loop) {
    const Json& stroke = loop.setting("stroke");
    return stroke.is_null() || stroke.is_string() ? std::nullopt
                                                  : std::optional{KeyValue{"stroke", stroke, {}}.bounds()};
}

std::optional<double> strokeUsedBy(const LoopSummary& loop) {
    return loop.control ? loop.control->strokeUsed : loop.mirror ? loop.mirror->strokeUsed : std::nullopt;
}

QString streamsName(const EngineStatus& status) {
    return status.demo ? "demo" : qt(status.streamDir);
}

QString whatEndsWith(std::span<const LoopSummary> loops) {
    QStringList sentences;
    for (const LoopSummary& loop : loops) {
        const auto say = [&](const char* sentence) { sentences << QString{sentence}.arg(qt(loop.name)); };
        if (loop.closed()) say("Loop \"%1\" is closed. Its correction ends, and the mirror stays where it is.");
        if (loop.mirror && loop.running()) say("Mirror \"%1\" will no longer follow its channels.");
        if (loop.recordingNow()) say("The recording of \"%1\" ends.");
        if (loop.unsaved) say("\"%1\" has unsaved changes, which are lost.");
    }
    return sentences.join('\n');
}

} // namespace kiloloop::ui
