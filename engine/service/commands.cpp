#include "service/commands.h"

#include "config/key_value.h"
#include "core/error.h"
#include "core/text.h"
#include "service/calibrating/calibration_commands.h"
#include "service/loop_images.h"
#include "service/saved_configuration.h"
#include "service/status_collector.h"
#include "service/zero_channels.h"

#include <algorithm>

namespace kiloloop {
namespace {

class Request {
public:
    Request(Engine& target, const Json& fields, const RequestTiming& when)
        : engine(target), timing(when), m_fields(fields) {}

    bool has(const char* field) const { return m_fields.contains(field); }
    KeyValue operator[](const char* field) const {
        if (!has(field)) throw SetupError{fmt::format("The request lacks '{}'.", field)};
        return {field, m_fields[field], {}};
    }
    const Json& object(const char* field) const {
        if (!(*this)[field].json().is_object()) (*this)[field].refuse("an object of keys and values");
        return m_fields[field];
    }
    Path base() const { return has("cwd") ? Path{textOf(m_fields["cwd"])} : std::filesystem::current_path(); }
    Path path(const char* field) const { return resolvePath((*this)[field].text(), base()); }
    MeasuringFields measuring() const { return {m_fields, base()}; }
    bool forced() const { return has("force") && (*this)["force"].boolean(); }
    std::string name() const { return (*this)["loop"].text(); }
    std::shared_ptr<Loop> loop() const { return engine.loop(name()); }

    Engine& engine;
    const RequestTiming& timing;
    Json answer = Json::object();

private:
    const Json& m_fields;
};

Json parseRequest(std::string_view line) {
    try {
        Json request = parseJson(line);
        if (!request.is_object()) throw SetupError{fmt::format("this is a JSON {}", request.type_name())};
        return request;
    } catch (const SetupError& why) {
        throw SetupError{fmt::format("A request must be one JSON object on one line, but {}.", why.what())};
    }
}

struct Command {
    std::string_view name;
    void (*run)(Request&);
};

void tellEvents(Request& request) {
    const auto since = static_cast<std::uint64_t>(request.has("since") ? request["since"].number(0, 1e18) : 0);
    request.answer["events"] =
        jsonArray(request.engine.events().since(since), [](const Event& event) { return toJson(event); });
}

void tellImage(Request& request) {
    std::optional<std::size_t> index;
    if (request.has("index")) index = request["index"].whole(0, Matrix::kMaxSide);
    request.answer = imageAnswer(request.loop()->settings(), request["key"].text(), index);
}

void openLoop(Request& request) {
    request.timing.stampUnread();
    if (request.has("loop") && !request["loop"].json().is_null()) return request.loop()->open();
    request.engine.openAll();
}

void stopLoop(Request& request) {
    request.timing.stampUnread();
    request.loop()->stop();
}

void zero(Request& request) {
    const std::shared_ptr<Loop> loop = request.loop();
    const std::string channel = request.has("channel") ? request["channel"].streamName() : "";
    if (loop->sumsChannels()) return zeroChannels(request.engine, *loop, channel);
    if (!channel.empty()) throw SetupError{"Only a loop of kind mirror has channels."};
    loop->zero();
}

void take(Request& request) {
    constexpr std::array<std::string_view, 2> kWhat{"dark", "reference"};
    const std::string what = request["what"].text();
    const std::size_t dot = what.rfind('.');
    request.loop()->take(KeyValue{"what", what.substr(dot + 1), {}}.choice(kWhat) == 0 ? Role::Dark : Role::Reference,
                         request.has("frames") ? request["frames"].whole(1, kMaxTakeFrames) : kDefaultTakeFrames,
                         dot != std::string::npos ? what.substr(0, dot) : "");
}

void add(Request& request) {
    const StreamStyle style = request.engine.snapshot().style;
    if (!request.has("values")) return request.engine.add(Configuration::read(request.path("file"), style));
    const Configuration one = Configuration::ofLoop(request.object("values"), request.base(), style);
    request.engine.add(one);
    request.engine.loop(one.loops[0].settings.wiring.name)->setUnsaved(true);
}

void save(Request& request) {
    saveConfiguration(request.engine, request.path("file"),
                      {.overwrite = request.forced() ? Overwrite::Allow : Overwrite::Refuse,
                       .freeze = request.has("freeze") && request["freeze"].boolean()});
}

void record(Request& request) {
    request.engine.record(request.name(),
                          request["folder"].is("off") ? std::nullopt : std::optional{request.path("folder")});
}

/// With 'gains' it sets them, as an image taken live; either way it tells them.
void modalGains(Request& request) {
    const std::shared_ptr<Loop> loop = request.loop();
    if (request.has("gains")) {
        const std::vector<KeyValue> gains = request["gains"].list(Matrix::kMaxSide);
        Image image{{gains.size()}};
        std::ranges::transform(gains, image.values.begin(),
                               [](const KeyValue& gain) { return static_cast<float>(gain.number(-1e30, 1e30)); });
        loop->change(
            [&](LoopSettings& settings) {
                if (!settings.wiring.stages().controller) throw SetupError{"Only a control loop has modal gains."};
                if (settings.isFollowed(Role::ModalGains) && !request.forced()) {
                    throw SetupError{fmt::format("{} is followed, and a list of gains would end that.",
                                                 settings.describe(Role::ModalGains)),
                                     "Write the gains to that stream, or first set 'modal_gains' to none."};
                }
                image.header = Provenance::of("gains");
                if (const Image* matrix = settings.image(Role::Matrix)) image.header.basisId = matrix->header.basisId;
                settings[Role::ModalGains] = ImageSource::taken(image);
                return "Set modal_gains.";
            },
            request.forced(), {"modal_gains"});
    }
    const LoopSettings settings = loop->settings();
    const Image* given = settings.image(Role::ModalGains);
    const Image gains = given != nullptr ? *given : Image{{loop->status().coefficients}, 1};
    request.answer["gains"] = jsonArray(gains.values, jsonNumber);
}

constexpr std::array<Command, 23> kCommands{{
    {"status", [](Request& r) { r.answer = toJson(statusOf(r.engine)); }},
    {"events", tellEvents},
    {"histogram", [](Request& r) { r.answer["bins"] = toJson(r.loop()->metrics().latency); }},
    {"image", tellImage},
    {"reset", [](Request& r) { r.loop()->clearTimes(); }},
    {"start", [](Request& r) { r.loop()->start(r.timing.askedAt); }},
    {"stop", stopLoop},
    {"set", [](Request& r) { r.engine.set(r.name(), r.object("values"), r.base(), r.forced()); }},
    {"gains", modalGains},
    {"undo", [](Request& r) { r.answer["message"] = r.engine.undo(r.name(), r.forced()); }},
    {"take", take},
    {"measure",
     [](Request& r) { r.answer = measureThroughLoop(r.engine, *r.loop(), r.measuring(), r.timing.askedAt); }},
    {"calibrate", [](Request& r) { r.answer = calibrateLoop(r.engine, *r.loop(), r.measuring(), r.timing.askedAt); }},
    {"close", [](Request& r) { r.loop()->close(r.timing.askedAt, r.forced()); }},
    {"open", openLoop},
    {"zero", zero},
    {"add", add},
    {"load", [](Request& r) { r.engine.open(Configuration::read(r.path("file"), r.engine.snapshot().style)); }},
    {"remove", [](Request& r) { r.engine.remove(r.name()); }},
    {"save", save},
    {"record", record},
    {"end-demo", [](Request& r) { r.engine.endDemo(); }},
    {"quit", [](Request& r) { r.engine.requestQuit(); }},
}};

} // namespace

Json runCommand(Engine& engine, const Json& fields, const RequestTiming& timing) {
    Request request{engine, fields, timing};
    std::array<std::string_view, kCommands.size()> names;
    std::ranges::transform(kCommands, names.begin(), &Command::name);
    const Command& command = kCommands[request["command"].choice(names)];
    const WarningCollector collector;
    try {
        command.run(request);
    } catch (const std::exception& refusal) {
        const std::string loop = textOf(fieldOf(fields, "loop")).substr(0, 80);
        if (command.name != "histogram" && command.name != "image") {
            engine.events().add(Severity::Warning, loop.empty() ? "engine" : loop,
                                fmt::format("Refused '{}'. {}", command.name, describe(refusal).substr(0, 2000)));
        }
        throw;
    }
    if (!collector.warnings().empty()) {
        request.answer["warnings"] = jsonArray(collector.warnings(), [](const Event& warning) {
            return fmt::format("{}: {}", warning.source, warning.text);
        });
    }
    return request.answer;
}

std::string answerLine(Engine& engine, std::string_view line, const RequestTiming& timing) {
    Json answer;
    try {
        answer = runCommand(engine, parseRequest(line), timing);
        answer["ok"] = true;
    } catch (const std::exception& refusal) {
        answer = {{"ok", false},
                  {"error", describe(refusal)},
                  {"code", kErrorCodeNames[static_cast<std::size_t>(codeOf(refusal))]}};
    }
    return compactJson(answer);
}

} // namespace kiloloop
