#include "service/status.h"

#include "core/concepts.h"

namespace kiloloop {
namespace {

// Each struct's fields are named once, here, for writing and reading alike.

void fields(MaybeConst<Percentiles> auto& times, const auto& field) {
    field("p50", times.p50);
    field("p99", times.p99);
    field("p99.9", times.p999);
    field("max", times.max);
}

void fields(MaybeConst<RecordingStatus> auto& recording, const auto& field) {
    field("folder", recording.folder);
    field("files", recording.files);
    field("lost", recording.lost);
    field("failure", recording.failure);
    field("start_time", recording.startTime);
    field("bytes", recording.bytes);
}

void fields(MaybeConst<ControlStatus> auto& control, const auto& field) {
    field("closed", control.closed);
    field("opened_because", control.openedBecause);
    field("opened_itself", control.openedItself);
    field("delay_frames", control.delay);
    field("modes", control.modes);
    field("residual_rms", control.residualRms);
    field("flux", control.flux);
    field("stroke_used", control.strokeUsed);
    field("saturated", control.saturated);
}

void fields(MaybeConst<JobStatus> auto& job, const auto& field) {
    field("doing", job.doing);
    field("fraction", job.fraction);
}

void fields(MaybeConst<TuningStatus> auto& tuning, const auto& field) {
    field("improvement", tuning.improvement);
    field("optical_gain", tuning.opticalGain);
    field("delay_frames", tuning.delay);
    field("fallbacks", tuning.fallbacks);
}

void fields(MaybeConst<MirrorStatus> auto& mirror, const auto& field) {
    field("channels", mirror.channels);
    field("stroke_used", mirror.strokeUsed);
    field("saturated", mirror.saturated);
}

void fields(MaybeConst<LoopSummary> auto& loop, const auto& field) {
    field("name", loop.name);
    field("kind", loop.kind);
    field("inputs", loop.inputs);
    field("state", loop.state);
    field("detail", loop.detail);
    field("backend", loop.backend);
    field("devices", loop.devices);
    field("multiprocessors", loop.multiprocessors);
    field("frames", loop.frames);
    field("missed", loop.missed);
    field("unpaired", loop.unpaired);
    field("rejected", loop.rejected);
    field("rate_hz", loop.rateHz);
    field("waits_by", loop.waitsBy);
    field.flag("input_silent", loop.silentSeconds.has_value());
    field("silent_seconds", loop.silentSeconds);
    field("silent_input", loop.silentInput);
    field("can_undo", loop.canUndo);
    field("generation", loop.generation);
    field("unsaved", loop.unsaved);
    field("latency_us", loop.latency);
    field("stages_us", loop.stageTimes);
    field("devices_us", loop.deviceTimes);
    field("settings", loop.settings);
    field.ifPresent("job", loop.job);
    field.ifPresent("tuning", loop.tuning);
    field.ifPresent("recording", loop.recording);
    field.merged("closed", loop.control);
    field.merged("channels", loop.mirror);
}

void fields(MaybeConst<SimulatorStatus> auto& simulator, const auto& field) {
    field("residual_rms", simulator.residualRms);
    field.ifPresent("strehl", simulator.strehl);
    field("delay_frames", simulator.delayFrames);
    field("streams", simulator.streams);
    field("settings", simulator.settings);
}

void fields(MaybeConst<CameraStatus> auto& camera, const auto& field) {
    field("id", camera.id);
    field("stream", camera.stream);
    field("connected", camera.connected);
    field("detail", camera.detail);
    field("frames", camera.frames);
    field("lost", camera.lost);
}

void fields(MaybeConst<RankStatus> auto& rank, const auto& field) {
    field("rank", rank.rank);
    field("host", rank.host);
    field("pid", rank.pid);
    field("silent_seconds", rank.silentSeconds);
    field("round_trip_us", rank.roundTripMicroseconds);
}

void fields(MaybeConst<EngineStatus> auto& engine, const auto& field) {
    field("protocol", engine.protocol);
    field("stream_dir", engine.streamDir);
    field("pid", engine.pid);
    field("start_time", engine.startTime);
    field("time", engine.time);
    field("demo", engine.demo);
    field("loops", engine.loops);
    field("cameras", engine.cameras);
    field("ranks", engine.ranks);
    field.ifPresent("simulator", engine.simulator);
}

void fields(MaybeConst<Event> auto& event, const auto& field) {
    field("id", event.id);
    field("revision", event.revision);
    field("first_time", event.firstTime);
    field("time", event.lastTime);
    field("count", event.count);
    field("severity", event.severity);
    field("source", event.source);
    field("text", event.text);
}

template <typename T>
concept Plain = std::is_arithmetic_v<T> || std::same_as<T, std::string> || std::same_as<T, Json>;

struct FieldWriter {
    template <typename T>
    static Json write(const T& value) {
        if constexpr (Plain<T>) {
            return value;
        } else if constexpr (std::is_enum_v<T>) {
            return nameOf(value);
        } else {
            Json whole = Json::object();
            fields(value, FieldWriter{whole});
            return whole;
        }
    }
    template <typename T>
    static Json write(const std::optional<T>& value) {
        return value ? write(*value) : Json();
    }
    template <typename T>
    static Json write(const std::vector<T>& items) {
        return jsonArray(items, [](const T& item) { return write(item); });
    }
    template <typename T>
    static Json write(const std::map<std::string, T>& items) {
        Json whole = Json::object();
        for (const auto& [key, item] : items) whole[key] = write(item);
        return whole;
    }

    void operator()(const char* key, const auto& value) const { object[key] = write(value); }
    /// It repeats what another field says, so it is not read back.
    void flag(const char* key, bool value) const { object[key] = value; }
    /// Left out, rather than null, where it is absent.
    void ifPresent(const char* key, const auto& value) const {
        if (value) (*this)(key, *value);
    }
    /// Its fields stand among its owner's, where `marker` shows that they are there.
    void merged(const char* /*marker*/, const auto& part) const {
        if (part) fields(*part, *this);
    }

    Json& object;
};

struct FieldReader {
    template <typename T>
    static void read(const Json& json, T& value) {
        if constexpr (Plain<T>) {
            value = json.get<T>();
        } else {
            fields(value, FieldReader{json});
        }
    }
    static void read(const Json& json, LoopState& state) {
        readName(json, state, {LoopState::Waiting, LoopState::Running, LoopState::Failed});
    }
    static void read(const Json& json, Severity& severity) {
        readName(json, severity, {Severity::Warning, Severity::Fault});
    }
    template <typename T>
    static void readName(const Json& json, T& value, std::initializer_list<T> choices) {
        for (const T choice : choices) {
            if (textOf(json) == nameOf(choice)) value = choice;
        }
    }
    template <typename T>
    static void read(const Json& json, std::optional<T>& value) {
        T present{};
        read(json, present);
        value = std::move(present);
    }
    template <typename T>
    static void read(const Json& json, std::vector<T>& items) {
        for (const Json& item : json) read(item, items.emplace_back());
    }
    template <typename T>
    static void read(const Json& json, std::map<std::string, T>& items) {
        for (const auto& [key, item] : json.items()) read(item, items[key]);
    }

    void operator()(const char* key, auto& value) const {
        if (const Json& json = fieldOf(object, key); !json.is_null()) read(json, value);
    }
    static void flag(const char* /*key*/, bool /*value*/) {}
    void ifPresent(const char* key, auto& value) const { (*this)(key, value); }
    void merged(const char* marker, auto& part) const {
        if (object.contains(marker)) read(object, part);
    }

    const Json& object;
};

} // namespace

Json toJson(const EngineStatus& status) {
    return FieldWriter::write(status);
}

Json toJson(const Event& event) {
    return FieldWriter::write(event);
}

Json toJson(const Histogram& histogram) {
    return jsonArray(histogram.bins(),
                     [](const Histogram::Bin& bin) { return Json::array({bin.microseconds, bin.count}); });
}

EngineStatus statusFromJson(const Json& object) {
    EngineStatus status;
    FieldReader::read(object, status);
    return status;
}

Event eventFromJson(const Json& object) {
    Event event;
    FieldReader::read(object, event);
    return event;
}

} // namespace kiloloop
