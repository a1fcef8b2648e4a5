#pragma once

#include "app/command_line.h"

#include <QSize>

#include <functional>
#include <memory>

class QApplication;

namespace kiloloop {

class Session;

/// Qt's application object, and the console's window on a session.
class Console {
public:
    static constexpr CommandLine::Option kScreenshots{"screenshots", "DIR",
                                                      "At the end, save a picture of each panel there"};
    static constexpr CommandLine::Option kSize{"size", "WxH", "The window's size, with the default layout"};

    /// Throws if there is no display.
    explicit Console(const CommandLine& line);
    ~Console();

    /// Until the window is closed, or `due` says so. `file` is the configuration that was opened. `finish` comes before
    /// the window waits for the commands that it has sent.
    void run(Session& session, const std::optional<Path>& file, const std::function<bool()>& due,
             const std::function<void()>& finish);

private:
    std::optional<Path> m_screenshots;
    Overwrite m_overwrite;
    QSize m_size;
    std::unique_ptr<QApplication> m_application;
};

} // namespace kiloloop
