#include "app/subcommands.h"
#include "app/terminal.h"
#include "core/text.h"
#include "service/commands.h"
#include "service/session.h"
#include "service/socket_place.h"
#include "service/status.h"

#include <algorithm>

namespace kiloloop {
namespace {

struct Verb {
    std::string_view name;
    /// The request's fields that the words fill, in order.
    std::vector<const char*> fields;
};

const std::vector<Verb> kVerbs{{"status", {}},
                               {"events", {}},
                               {"quit", {}},
                               {"start", {"loop"}},
                               {"stop", {"loop"}},
                               {"undo", {"loop"}},
                               {"close", {"loop"}},
                               {"open", {"loop"}},
                               {"zero", {"loop"}},
                               {"remove", {"loop"}},
                               {"reset", {"loop"}},
                               {"set", {"loop"}},
                               {"add", {"file"}},
                               {"save", {"file"}},
                               {"take", {"loop", "what"}},
                               {"record", {"loop", "folder"}}};

QJsonObject assignments(const CommandLine& line, std::span<const std::string> words) {
    QJsonObject values;
    if (words.empty()) line.refuse("'set' needs KEY=VALUE.");
    for (const std::string& word : words) {
        const std::size_t equals = word.find('=');
        if (equals == std::string::npos) line.refuse(fmt::format("\"{}\" is not KEY=VALUE.", word));
        const QString key = qt(word.substr(0, equals)).trimmed();
        if (values.contains(key)) line.refuse(fmt::format("'{}' is given twice.", key.toStdString()));
        values[key] = parseTypedValue(word.substr(equals + 1));
    }
    return values;
}

QJsonObject requestFrom(const CommandLine& line) {
    const std::string& name = line.words()[0];
    const auto verb = std::ranges::find(kVerbs, name, &Verb::name);
    if (verb == kVerbs.end()) line.refuse(fmt::format("ctl has no command \"{}\".", name));
    QJsonObject request{
        {"command", qt(name)}, {"cwd", qt(std::filesystem::current_path().string())}, {"force", line.has("force")}};
    std::span<const std::string> rest = std::span{line.words()}.subspan(1);
    for (const char* field : verb->fields) {
        if (rest.empty() && name == "open") break;
        if (rest.empty()) line.refuse(fmt::format("'{}' lacks its {}.", name, field));
        request[field] = qt(rest.front());
        rest = rest.subspan(1);
    }
    if (line.has("freeze") && name != "save") line.refuse("--freeze is only for 'save'.");
    if (line.has("freeze")) request["freeze"] = true;
    if (name == "set") request["values"] = assignments(line, std::exchange(rest, {}));
    if (name == "take" && request["what"] != "dark" && request["what"] != "reference")
        line.refuse("'take' takes a dark or a reference.");
    if (name == "take" && rest.size() == 1)
        request["frames"] = jsonCount(CommandLine::wholeOf(std::exchange(rest, {})[0], "FRAMES", 1, kMaxTakeFrames));
    if (!rest.empty()) line.refuse(fmt::format("\"{}\" is one argument too many.", rest.back()));
    return request;
}

int ctl(const CommandLine& line) {
    const QJsonObject request = requestFrom(line);
    const std::unique_ptr<Session> session = attachedSession(line.engineName());
    const QJsonObject answer = session->ask(request);
    for (const auto& warning : answer["warnings"].toArray()) tell("kiloloop: warning: " + textOf(warning));
    if (line.has("json")) {
        printJson(answer);
    } else if (answer.contains("message")) {
        printLine(textOf(answer["message"]));
    } else if (request["command"] == "status") {
        for (const std::string& text : statusLines(answer)) printLine(text);
    } else if (request["command"] == "events") {
        for (const auto& event : answer["events"].toArray()) printLine(formatEvent(eventFromJson(event.toObject())));
    }
    if (request["command"] != "quit") return 0;
    // So that the next line of a script can start another under the same name.
    pollUntil([lock = SocketPlace{line.engineName()}.lockFile()] { return !std::filesystem::exists(lock); }, 10s, 5ms);
    return 0;
}

} // namespace

Subcommand ctlSubcommand() {
    return {"ctl",
            {"ctl COMMAND [ARGUMENT...]",
             "Watches and steers a running engine.\n\n"
             "  status, events                 State and timing of every loop; what has happened\n"
             "  start|stop|remove LOOP\n"
             "  set LOOP KEY=VALUE...          Change those keys together, between two frames\n"
             "  undo LOOP                      Take back the operator's last change\n"
             "  take LOOP dark|reference [N]   Average the next N frames (default 100)\n"
             "  close|zero LOOP                Drive the mirror; flatten it\n"
             "  open [LOOP]                    Hold the mirror; with no LOOP, every mirror\n"
             "  record LOOP DIR|off            Record the loop's telemetry\n"
             "  reset LOOP                     Clear its timing statistics\n"
             "  add FILE, save FILE            Add FILE's loops; save the running configuration\n"
             "  quit                           End the engine",
             1,
             SIZE_MAX,
             {CommandLine::kName,
              CommandLine::kJson,
              {"freeze", nullptr, "With save, put copies in place of followed streams too"},
              {"force", nullptr, "Override a refusal that is a judgement; with save, replace the file"}}},
            ctl};
}

} // namespace kiloloop
