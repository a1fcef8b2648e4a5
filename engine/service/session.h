#pragma once

#include "config/json.h"
#include "core/progress.h"

#include <memory>

namespace kiloloop {

class Engine;

/// No engine answers under that name.
class EngineGone : public Error {
public:
    using Error::Error;
};

/// A way to an engine's commands, in this process or another.
class Session {
public:
    virtual ~Session() = default;

    /// Any thread, several at once. Returns when the command has taken effect, and throws its refusal.
    virtual Json ask(const Json& request) = 0;
    /// Whether the loops end with this process.
    virtual bool ownsEngine() const = 0;
    /// Any thread. Ends the waits for another process's answers, now and from now on.
    virtual void hangUp() {}
};

/// For a request that measures through its `loop`: passes on that job's progress, and cancels it when `progress` is.
Json askWithProgress(Session& session, const Json& request, const Progress& progress);

std::unique_ptr<Session> localSession(Engine& engine);
/// Connects for each request, so it finds an engine that has been restarted.
std::unique_ptr<Session> attachedSession(const std::string& engineName);

} // namespace kiloloop
