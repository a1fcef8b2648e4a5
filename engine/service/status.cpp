#include "service/status.h"

#include "config/loop_keys.h"
#include "core/text.h"

#include <unistd.h>

namespace kiloloop {
namespace {

QJsonObject timesOf(const LoopMetrics& metrics, std::span<const DeviceId> devices) {
    QJsonObject stages;
    for (std::size_t i = 0; i < kStageNames.size(); ++i)
        stages[qt(kStageNames[i])] = toJson(metrics.stages[i].percentiles());
    QJsonArray perDevice;
    for (std::size_t i = 0; i < devices.size(); ++i) perDevice.append(toJson(metrics.devices[i].percentiles()));
    return {{"latency_us", toJson(metrics.latency.percentiles())}, {"stages_us", stages}, {"devices_us", perDevice}};
}

void addHealth(QJsonObject& json, const LoopMetrics& metrics) {
    using Summary = LastSecond::Summary;
    const auto add = [&](const char* key, const LastSecond& figure, const auto& of) {
        const std::optional<Summary> summary = figure.summary(Clock::now());
        json[key] = summary ? QJsonValue{std::invoke(of, *summary)} : QJsonValue{};
    };
    add("residual_rms", metrics.residualSquare, [](const Summary& squares) { return std::sqrt(squares.mean); });
    add("flux", metrics.flux, &Summary::mean);
    add("stroke_used", metrics.strokeUsed, &Summary::largest);
    add("saturated", metrics.saturated, &Summary::mean);
}

QJsonObject toJson(const Recorder& recorder) {
    const Recorder::Totals totals = recorder.totals();
    return {{"folder", qt(recorder.folder().string())},
            {"files", jsonCount(totals.files)},
            {"lost", jsonCount(totals.lost)},
            {"failure", qt(totals.failure)}};
}

QJsonObject toJson(const Engine::Member& member) {
    const Loop& loop = *member.loop;
    const LoopStatus status = loop.status();
    const LoopSettings settings = loop.settings();
    QJsonObject keys;
    for (const auto& [key, value] : loopKeys(settings)) keys[qt(key)] = value;
    QJsonObject json = timesOf(loop.metrics(), status.devices);
    json["name"] = qt(loop.name());
    json["kind"] = qt(nameOf(settings.wiring.kind));
    json["state"] = qt(nameOf(status.state));
    json["detail"] = qt(status.detail);
    json["backend"] = qt(status.backend);
    json["devices"] = jsonArray(namesOf(status.devices), qt);
    json["frames"] = jsonCount(loop.metrics().frames.value());
    json["missed"] = jsonCount(loop.metrics().count(FrameError::Missed));
    json["rejected"] = jsonCount(loop.metrics().rejected());
    json["rate_hz"] = status.rateHz;
    json["input_silent"] = status.silentSeconds.has_value();
    json["silent_seconds"] = status.silentSeconds ? QJsonValue{*status.silentSeconds} : QJsonValue{};
    json["can_undo"] = status.canUndo;
    json["settings"] = keys;
    if (member.recorder) json["recording"] = toJson(*member.recorder);
    if (settings.wiring.kind != LoopKind::Control) return json;
    json["closed"] = status.openReason == OpenReason::None;
    json["opened_because"] = qt(whyOpen(status.openReason));
    json["modes"] = jsonCount(status.coefficients);
    addHealth(json, loop.metrics());
    return json;
}

QJsonObject toJson(const Simulator& simulator) {
    const Plant::Quality quality = simulator.quality();
    QJsonObject json{{"residual_rms", quality.residualRms},
                     {"delay_frames", jsonCount(simulator.settings().delayFrames)},
                     {"streams", jsonArray(simulator.settings().streams(), qt)}};
    if (quality.strehl) json["strehl"] = *quality.strehl;
    return json;
}

/// Sentences, each with a space before it.
std::string healthOf(const QJsonObject& loop) {
    std::string text;
    if (loop["residual_rms"].isDouble()) {
        text += fmt::format(" Residual {:.3g} rms, {}{:.0f}% of the stroke used, {:.1f}% saturated.",
                            loop["residual_rms"].toDouble(),
                            loop["flux"].isDouble() ? fmt::format("flux {:.4g}, ", loop["flux"].toDouble()) : "",
                            100 * loop["stroke_used"].toDouble(), 100 * loop["saturated"].toDouble());
    }
    if (loop["input_silent"].toBool())
        text += fmt::format(" The input has been silent for {:.1f} s.", loop["silent_seconds"].toDouble());
    if (const QJsonValue recording = loop["recording"]; recording.isObject()) {
        const std::string failure = textOf(recording["failure"]);
        text += failure.empty() ? fmt::format(" Recording to {}, with {} frames lost.", textOf(recording["folder"]),
                                              recording["lost"].toInteger())
                                : " The recording has failed and stopped: " + failure;
    }
    return text;
}

std::string loopLine(const QJsonObject& loop) {
    std::string line = fmt::format("{}: {}", textOf(loop["name"]), textOf(loop["state"]));
    if (loop.contains("closed")) line += loop["closed"].toBool() ? ", closed" : ", open";
    if (const std::string why = textOf(loop["opened_because"]); !why.empty()) line += fmt::format(" ({})", why);
    const std::string detail = textOf(loop["detail"]);
    if (loop["state"] != "running") return fmt::format("{}. {}", line, detail);
    const QJsonObject latency = loop["latency_us"].toObject();
    const std::string devices = loop["devices"].toVariant().toStringList().join('+').toStdString();
    return fmt::format(
        "{}, on {}{}, {:.0f} Hz, p50 {:.1f} us, p99.9 {:.1f}, max {:.1f}; {} frames, {} missed, {} rejected.{}", line,
        devices, loop["backend"] == "cpu" ? "" : " " + textOf(loop["backend"]), loop["rate_hz"].toDouble(),
        latency["p50"].toDouble(), latency["p99.9"].toDouble(), latency["max"].toDouble(), loop["frames"].toInteger(),
        loop["missed"].toInteger(), loop["rejected"].toInteger(), detail.starts_with("Stalled") ? " " + detail : "");
}

} // namespace

QJsonObject toJson(const Percentiles& percentiles) {
    return {{"p50", percentiles.p50}, {"p99", percentiles.p99}, {"p99.9", percentiles.p999}, {"max", percentiles.max}};
}

QJsonObject toJson(const Event& event) {
    return {{"id", jsonCount(event.id)},       {"revision", jsonCount(event.revision)},
            {"first_time", event.firstTime},   {"time", event.lastTime},
            {"count", jsonCount(event.count)}, {"severity", qt(nameOf(event.severity))},
            {"source", qt(event.source)},      {"text", qt(event.text)}};
}

Event eventFromJson(const QJsonObject& object) {
    const auto count = [&](const char* key) { return static_cast<std::uint64_t>(object[key].toInteger()); };
    Event event{count("id"),    count("revision"), object["first_time"].toDouble(), object["time"].toDouble(),
                count("count"), Severity::Info,    textOf(object["source"]),        textOf(object["text"])};
    for (const Severity severity : {Severity::Warning, Severity::Fault}) {
        if (textOf(object["severity"]) == nameOf(severity)) event.severity = severity;
    }
    return event;
}

QJsonObject statusOf(const Engine& engine) {
    const Engine::Snapshot now = engine.snapshot();
    QJsonObject status{{"stream_dir", qt(now.folder.path())},
                       {"pid", getpid()},
                       {"demo", now.demo},
                       {"loops", jsonArray(now.members, [](const Engine::Member& member) { return toJson(member); })}};
    if (now.simulator) status["simulator"] = toJson(*now.simulator);
    return status;
}

std::vector<std::string> statusLines(const QJsonObject& status) {
    std::vector<std::string> lines;
    for (const auto& loop : status["loops"].toArray())
        lines.push_back(printable(loopLine(loop.toObject()) + healthOf(loop.toObject())));
    if (lines.empty()) lines.emplace_back("No loops.");
    if (const QJsonObject simulator = status["simulator"].toObject(); !simulator.isEmpty()) {
        lines.push_back(fmt::format(
            "simulator: residual {:.3g} rms{}.", simulator["residual_rms"].toDouble(),
            simulator.contains("strehl") ? fmt::format(", Strehl ratio {:.2f}", simulator["strehl"].toDouble()) : ""));
    }
    return lines;
}

} // namespace kiloloop
