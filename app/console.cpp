#include "app/console.h"
#include <QApplication>
namespace kiloloop {
Console::Console(const CommandLine&) {}
Console::~Console() = default;
void Console::run(Session&, const std::optional<Path>&, const std::function<bool()>&) {}
} // namespace kiloloop
