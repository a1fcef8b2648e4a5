#include "app/command_line.h"

#include "config/json.h"
#include "core/error.h"
#include "core/text.h"
#include "service/socket_place.h"

#include <QRegularExpression>

#include <cmath>

namespace kiloloop {
namespace {

/// Hides a negative number from the parser, which would take it for an option.
constexpr QChar kShield = QChar::Null;

std::string unshielded(QString argument) {
    return argument.remove(kShield).toStdString();
}

} // namespace

CommandLine::CommandLine(const Syntax& syntax, const QStringList& arguments) : m_syntax(syntax) {
    for (const Option& option : syntax.options) m_parser.addOption({option.name, option.help, option.value});
    QStringList shielded = arguments;
    shielded.replaceInStrings(QRegularExpression{"^(-\\.?\\d)"}, kShield + QString{"\\1"}).prepend("kiloloop");
    if (!m_parser.parse(shielded)) refuse(m_parser.errorText().toStdString());
    for (const QString& word : m_parser.positionalArguments()) m_words.push_back(unshielded(word));
    if (m_words.size() < syntax.fewest) refuse("An argument is missing.");
    if (m_words.size() > syntax.most) refuse(fmt::format("\"{}\" is one argument too many.", m_words[syntax.most]));
}

std::string CommandLine::help(const Syntax& syntax) {
    std::string text = fmt::format("Usage: kiloloop {}\n\n{}\n", syntax.usage, syntax.summary);
    if (!syntax.options.empty()) text += "\nOptions:\n";
    for (const Option& option : syntax.options) {
        text +=
            fmt::format("  {:22} {}\n",
                        fmt::format("--{} {}", option.name, option.value != nullptr ? option.value : ""), option.help);
    }
    return text;
}

void CommandLine::refuse(const std::string& cause) const {
    throw SetupError{cause, fmt::format("Usage: kiloloop {} (see --help).", m_syntax.usage)};
}

std::optional<std::string> CommandLine::text(const char* option) const {
    return has(option) ? std::optional{unshielded(m_parser.value(option))} : std::nullopt;
}

std::vector<std::string> CommandLine::texts(const char* option) const {
    std::vector<std::string> values;
    for (const QString& value : m_parser.values(option)) values.push_back(unshielded(value));
    return values;
}

std::string CommandLine::required(const char* option) const {
    const std::optional<std::string> value = text(option);
    if (!value || value->empty()) refuse(fmt::format("--{} is missing.", option));
    return *value;
}

double CommandLine::number(const char* option, double least, double most, std::optional<double> otherwise) const {
    if (otherwise && !has(option)) return *otherwise;
    bool read = false;
    const double value = qt(required(option)).toDouble(&read);
    if (!read || std::isnan(value) || value < least || value > most) {
        throw SetupError{fmt::format("--{} is \"{}\", but must be a number from {:g} to {:g}.", option,
                                     required(option), least, most)};
    }
    return value;
}

std::optional<std::size_t> CommandLine::whole(const char* option, std::size_t least, std::size_t most) const {
    if (!has(option)) return {};
    return wholeOf(required(option), fmt::format("--{}", option), least, most);
}

std::size_t CommandLine::wholeOf(const std::string& typed, std::string_view what, std::size_t least, std::size_t most) {
    bool read = false;
    const double value = qt(typed).toDouble(&read); // So that 1e9 is understood.
    if (!read || value != std::floor(value) || value < static_cast<double>(least) ||
        value > static_cast<double>(most)) {
        throw SetupError{
            fmt::format("{} is \"{}\", but must be a whole number from {} to {}.", what, typed, least, most)};
    }
    return static_cast<std::size_t>(value);
}

std::string CommandLine::engineName() const {
    return text("name").value_or(kDefaultEngineName);
}

Path CommandLine::pathOf(std::string_view typed) {
    return resolvePath(typed, std::filesystem::current_path());
}

} // namespace kiloloop
