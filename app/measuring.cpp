#include "app/measuring.h"
#include "app/terminal.h"
#include "config/typed_value.h"
#include "service/calibrating/measuring_fields.h"
#include "service/session.h"

namespace kiloloop {

std::vector<CommandLine::Option> withPokingOptions(std::vector<CommandLine::Option> options) {
    options.insert(options.end(), {{"amplitude", "A", "How far an actuator is pushed and pulled", true},
                                   {"actuators", "F", "Poke only the cells that are not 0 in this"},
                                   {"stroke", "S", "Refuse pokes beyond plus or minus that, or [low, high]"},
                                   CommandLine::kJson});
    return options;
}

std::vector<CommandLine::Option> withResponseOptions(std::vector<CommandLine::Option> options) {
    options = withPokingOptions(std::move(options));
    options.insert(options.end(), {{"zonal", nullptr, "Poke one actuator at a time, not Hadamard patterns"},
                                   {"frames", "N", "Frames for each push and pull (default: as the noise calls for)"},
                                   {"delay", "N", "The delay in frames, which is then not measured"},
                                   {"settling", "N", "With that, the frames that a slow mirror takes to settle"},
                                   CommandLine::kName,
                                   CommandLine::kForce});
    return options;
}

Json measuringFieldsOf(const CommandLine& line) {
    Json fields{{"cwd", std::filesystem::current_path().string()},
                {"amplitude", line.number("amplitude", 1e-30, 1e30)}};
    for (const char* name : {"stroke", "frames", "delay", "settling", "cut", "regularize", "count"}) {
        if (line.has(name)) fields[name] = parseTypedValue(line.required(name));
    }
    for (const char* name : {"out", "actuators", "modes", "influence", "kind"}) {
        if (line.has(name)) fields[name] = line.required(name);
    }
    for (const char* name : {"zonal", "slave", "force"}) fields[name] = line.has(name);

    // Here, a mistake is one of usage. From the engine it would be a refusal.
    const MeasuringFields given{fields, std::filesystem::current_path()};
    given.limits({});
    given.responseOptions();
    return fields;
}

Json askEngine(const CommandLine& line, const std::string& command, const std::string& loop, Json request) {
    request["command"] = command;
    request["loop"] = loop;
    Json fields = askWithProgress(*attachedSession(line.engineName()), request, terminalProgress());
    for (const auto& warning : fieldOf(fields, "warnings")) tellWarning(textOf(warning));
    return fields;
}

} // namespace kiloloop
