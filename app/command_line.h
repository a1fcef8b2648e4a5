#pragma once

#include "core/clock.h"
#include "core/files.h"
#include "stream/image_source.h"
#include "stream/stream.h"

#include <map>

namespace kiloloop {

/// The arguments that one subcommand was given. Every mistake is a SetupError.
class CommandLine {
public:
    struct Option {
        const char* name;
        /// Null for a flag.
        const char* value;
        const char* help;
        bool required;
    };

    static constexpr Option kJson{"json", nullptr, "Print the result as JSON"};
    static constexpr Option kForce{"force", nullptr, "Replace a file that exists"};
    static constexpr Option kRing{"ring", nullptr, "Take a stream with three axes for a ring of frames, as milk does"};
    static constexpr Option kSeconds{"seconds", "S", "End after that long"};
    static constexpr Option kName{"name", "NAME", "Which engine, of several (default: default)"};

    using Values = std::map<std::string, std::vector<std::string>>;
    /// `command` is the subcommand's whole name, as in {"kiloloop", "ctl", "set"}.
    CommandLine(std::vector<std::string> command, std::vector<std::string> words, Values options)
        : m_command(std::move(command)), m_words(std::move(words)), m_options(std::move(options)) {}

    const std::string& command() const { return m_command.back(); }
    const std::vector<std::string>& words() const { return m_words; }
    bool has(const char* option) const { return m_options.contains(option); }
    /// The last, where it was given several times.
    std::optional<std::string> text(const char* option) const;
    std::vector<std::string> texts(const char* option) const;
    std::string required(const char* option) const;
    Path path(const char* option) const { return pathOf(required(option)); }
    double number(const char* option, double least, double most, std::optional<double> otherwise = {}) const;
    std::optional<double> numberIfGiven(const char* option, double least, double most) const {
        return has(option) ? std::optional{number(option, least, most)} : std::nullopt;
    }
    std::optional<std::size_t> whole(const char* option, std::size_t least, std::size_t most) const;
    /// A file or stream:NAME; unset where the option is not given.
    ImageSource image(const char* option) const {
        return ImageSource::parse(text(option).value_or(""), std::filesystem::current_path());
    }
    Overwrite overwrite() const { return has("force") ? Overwrite::Allow : Overwrite::Refuse; }
    Slicing slicing() const { return has("ring") ? Slicing::Ring : Slicing::AsFlagged; }
    std::string engineName() const;
    /// As `kSeconds` gives it; otherwise longer than any run.
    Duration lifetime() const { return fromSeconds(number("seconds", 0, 1e9, 1e9)); }

    static Path pathOf(std::string_view typed);
    /// `what` names it in the message.
    static std::size_t wholeOf(const std::string& typed, std::string_view what, std::size_t least, std::size_t most);
    [[noreturn]] void refuse(const std::string& cause) const;

private:
    std::vector<std::string> m_command;
    std::vector<std::string> m_words;
    Values m_options;
};

} // namespace kiloloop
