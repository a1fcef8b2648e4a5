#pragma once

#include "config/json.h"
#include "core/event_log.h"
#include "core/progress.h"

namespace kiloloop {

/// A line on standard error. It is dropped rather than waited for where nobody reads that.
void tell(std::string_view line);
void tellWarning(const std::string& text);
void tellEvent(const Event& event);

/// Results, on standard output.
void printLine(std::string_view line);
void printJson(const Json& object);
/// In aligned columns, with the heading first.
void printTable(const std::vector<std::vector<std::string>>& rows);

/// From now on, SIGINT, SIGTERM, SIGQUIT and SIGHUP set this flag, so that work can end in good order.
const std::atomic<bool>& catchInterrupts();

/// Shows progress now and then, and is cancelled by those signals.
Progress terminalProgress();
/// On a terminal, progress is a bar that is drawn over itself. All of the above take it away before they write.
void clearProgressBar();

} // namespace kiloloop
