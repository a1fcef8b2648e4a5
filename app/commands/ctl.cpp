#include "app/subcommands.h"
#include "app/terminal.h"
#include "config/typed_value.h"
#include "core/text.h"
#include "service/commands.h"
#include "service/session.h"
#include "service/socket/socket_path.h"
#include "service/status.h"

#include <algorithm>

namespace kiloloop {
namespace {

int ctl(const CommandLine& line);

/// Each argument fills the request's field of the same name, unless `requestFrom` says otherwise.
std::vector<Subcommand> verbs() {
    using Count = Subcommand::Count;
    const Subcommand::Argument loop{"LOOP", "The loop's name"};
    const Subcommand::Argument file{"FILE", "A configuration"};
    return {{"status", "Show the state and timing of every loop", {}, {}, ctl},
            {"events", "Show what has happened", {}, {}, ctl},
            {"start", "Start LOOP", {loop}, {}, ctl},
            {"stop", "Stop LOOP", {loop}, {}, ctl},
            {"remove", "Stop LOOP and forget it", {loop}, {}, ctl},
            {"set",
             "Change keys of LOOP together, between two frames",
             {loop, {"VALUES", "KEY=VALUE for each key", Count::Some}},
             {},
             ctl},
            {"undo", "Take back the operator's last change to LOOP", {loop}, {}, ctl},
            {"take",
             "Average the next frames of LOOP into its dark or reference",
             {loop,
              {"WHAT", "dark or reference; INPUT.dark or INPUT.reference for one of several sensors"},
              {"FRAMES", "How many (default 100)", Count::Optional}},
             {},
             ctl},
            {"close", "Let LOOP drive its mirror", {loop}, {}, ctl},
            {"open", "Hold the mirror of LOOP, or of every loop", {{loop.name, loop.help, Count::Optional}}, {}, ctl},
            {"zero",
             "Send the mirror of LOOP to its offset, or clear a mirror's channels",
             {loop, {"CHANNEL", "Only this one", Count::Optional}},
             {},
             ctl},
            {"record", "Record the telemetry of LOOP", {loop, {"FOLDER", "Where to write, or off"}}, {}, ctl},
            {"reset", "Clear the timing statistics of LOOP", {loop}, {}, ctl},
            {"add", "Add the loops of FILE", {file}, {}, ctl},
            {"save", "Save the running configuration as FILE", {file}, {}, ctl},
            {"quit", "End the engine", {}, {}, ctl}};
}

Json assignments(const CommandLine& line, std::span<const std::string> words) {
    Json values = Json::object();

    for (const std::string& word : words) {
        const std::size_t equals = word.find('=');
        if (equals == std::string::npos) line.refuse(fmt::format("\"{}\" is not KEY=VALUE.", word));
        const std::string key{trimmed(std::string_view{word}.substr(0, equals))};
        if (values.contains(key)) line.refuse(fmt::format("'{}' is given twice.", key));
        values[key] = parseTypedValue(word.substr(equals + 1));
    }
    return values;
}

Json requestFrom(const CommandLine& line) {
    const std::string& name = line.command();
    const std::vector<std::string>& words = line.words();
    const std::vector<Subcommand> all = verbs();
    const Subcommand& verb = *std::ranges::find(all, name, &Subcommand::name);
    Json request{{"command", name}, {"cwd", std::filesystem::current_path().string()}, {"force", line.has("force")}};
    for (std::size_t i = 0; i < std::min(words.size(), verb.arguments.size()); ++i)
        request[lowercase(verb.arguments[i].name)] = words[i];
    if (line.has("freeze") && name != "save") line.refuse("--freeze is only for 'save'.");
    if (line.has("freeze")) request["freeze"] = true;
    if (name == "set") request["values"] = assignments(line, std::span{words}.subspan(1));
    const std::string what = name == "take" ? words[1].substr(words[1].rfind('.') + 1) : "dark";
    if (what != "dark" && what != "reference") line.refuse("'take' takes a dark or a reference.");
    if (request.contains("frames")) request["frames"] = CommandLine::wholeOf(words[2], "FRAMES", 1, kMaxTakeFrames);
    return request;
}

int ctl(const CommandLine& line) {
    const Json request = requestFrom(line);
    const std::unique_ptr<Session> session = attachedSession(line.engineName());
    const Json answer = session->ask(request);
    for (const auto& warning : fieldOf(answer, "warnings")) tellWarning(textOf(warning));
    if (line.has("json")) {
        printJson(answer);
    } else if (answer.contains("message")) {
        printLine(textOf(answer["message"]));
    } else if (request["command"] == "status") {
        for (const std::string& text : statusLines(statusFromJson(answer))) printLine(text);
    } else if (request["command"] == "events") {
        std::vector<Event> events;
        std::ranges::transform(fieldOf(answer, "events"), std::back_inserter(events), eventFromJson);
        std::ranges::stable_sort(events, {}, &Event::lastTime); // A repeated event is shown with its last time.
        for (const Event& event : events) printLine(formatEvent(event));
    }
    if (request["command"] != "quit") return 0;
    // So that the next line of a script can start another under the same name.
    pollUntil([lock = SocketPath{line.engineName()}.lockFile()] { return !std::filesystem::exists(lock); }, 10s, 5ms);
    return 0;
}

} // namespace

Subcommand ctlSubcommand() {
    return {"ctl",
            "Watches and steers a running engine.",
            {},
            {CommandLine::kName,
             CommandLine::kJson,
             {"freeze", nullptr, "With save, put copies in place of followed streams too"},
             {"force", nullptr, "Override a refusal that is a judgement; with save, replace the file"}},
            nullptr,
            verbs()};
}

} // namespace kiloloop
