#include "app/terminal.h"

#include "core/clock.h"
#include "core/text.h"

#include <poll.h>
#include <unistd.h>

#include <climits>
#include <csignal>

namespace kiloloop {
namespace {

std::atomic<bool> signalled{false};
std::atomic<bool> barShown{false};

} // namespace

void tell(std::string_view line) {
    clearProgressBar();
    // A pipe that can take anything can take this much.
    const std::string whole = printable(line.substr(0, PIPE_BUF - 1)) + '\n';
    if (pollfd error{.fd = STDERR_FILENO, .events = POLLOUT}; poll(&error, 1, 0) == 1)
        std::fputs(whole.c_str(), stderr);
}

void tellWarning(const std::string& text) {
    tell("kiloloop: warning: " + text);
}

void tellEvent(const Event& event) {
    tell(formatEvent(event));
}

void printLine(std::string_view line) {
    clearProgressBar();
    std::puts(printable(line).c_str());
}

void printJson(const Json& object) {
    clearProgressBar();
    std::fputs(indentedJson(object).c_str(), stdout);
}

void printTable(const std::vector<std::vector<std::string>>& rows) {
    std::vector<std::size_t> widths(rows.front().size());
    for (const std::vector<std::string>& row : rows) {
        for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
    }
    for (const std::vector<std::string>& row : rows) {
        std::string line;
        for (std::size_t i = 0; i < row.size(); ++i) line += fmt::format("{:{}}  ", row[i], widths[i]);
        printLine(line.substr(0, line.find_last_not_of(' ') + 1));
    }
}

const std::atomic<bool>& catchInterrupts() {
    for (const int signal : {SIGINT, SIGTERM, SIGQUIT, SIGHUP}) {
        // Under nohup, a hang-up is not meant for us.
        if (std::signal(signal, [](int) { signalled = true; }) == SIG_IGN && signal == SIGHUP)
            std::signal(signal, SIG_IGN);
    }
    return signalled;
}

Progress terminalProgress() {
    const bool terminal = isatty(STDERR_FILENO) != 0;
    return {[=, next = Clock::now() + 500ms](double fraction, std::string_view doing) mutable {
                if (Clock::now() < next) return;
                next = Clock::now() + (terminal ? 100ms : 1000ms);
                constexpr int kWidth = 30;
                const int done = std::clamp(static_cast<int>(kWidth * fraction), 0, kWidth);
                const std::string line =
                    fmt::format("[{:{}}] {:3.0f}% {}", std::string(done, '#'), kWidth, 100 * fraction, doing);
                if (!terminal) return tell(line);
                std::fputs(("\r\x1b[K" + line).c_str(), stderr);
                barShown = true;
            },
            &catchInterrupts()};
}

void clearProgressBar() {
    if (barShown.exchange(false)) std::fputs("\r\x1b[K", stderr);
}

} // namespace kiloloop
