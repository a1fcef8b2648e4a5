#pragma once

#include "service/engine.h"
#include "service/session.h"
#include "support/numbers.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QProcess>
#include <QTemporaryDir>

namespace kiloloop::test {

/// Long, since it is only ever reached by a test that fails.
inline constexpr Duration kTimeout = 20s;

/// Throws, saying what was awaited, if it does not come about.
void await(const std::function<bool()>& condition, const std::string& what);

struct Outcome {
    int status = 0;
    QString output;
    QString errors;

    QJsonDocument json() const;
};

/// A stream folder, a folder of files and a place for sockets, all private, with an engine to talk to: one in this
/// process, or after `launch` the real program.
class Site {
public:
    Site();
    ~Site();

    const StreamFolder& streams() const { return m_streams.folder(); }
    Path file(std::string_view name = {}) const { return Path{m_files.path().toStdString()} / name; }
    Path writeText(std::string_view name, std::string_view text) const;
    void writeImage(std::string_view name, const Shape& shape, std::span<const float> values) const;

    /// Makes the stream anew, and gives its writer. `operator[]` gives that again.
    StreamWriter& create(const std::string& name, const Shape& shape, PixelType type = PixelType::F32,
                         std::size_t ringDepth = 0);
    StreamWriter& operator[](const std::string& name) { return *m_writers.at(name); }
    Values read(const std::string& name) const;
    std::uint64_t count(const std::string& name) const;

    void start(std::string_view toml);
    void launch(std::string_view toml, const QStringList& options = {});
    /// The same under another program, such as `mpirun`. `prepare` runs in the child before it starts.
    void launchUnder(const QStringList& launcher, std::string_view toml, const std::function<void()>& prepare);
    /// `transport` counts only when the engine is first made.
    Engine& engine(std::shared_ptr<Transport> transport = {});
    void endEngine() {
        m_session.reset();
        m_engine.reset();
    }
    QProcess& process() { return *m_process; }
    Session& session() { return *m_session; }

    /// For the loop named "main", unless the fields name another. Qt's JSON is a check on the engine's own.
    QJsonObject ask(const char* command, QJsonObject fields = {});
    void set(const QJsonObject& values) { ask("set", {{"values", values}}); }
    QJsonObject status(const char* loop = "main");
    /// As `ctl status` prints them.
    std::vector<std::string> statusLines();
    void awaitState(const char* state, const char* detail = "", const char* loop = "main");
    /// All of them, one on each line.
    QString events();
    void awaitEvent(const char* words);

    /// Has loop "main" look once at all that it watches. Of the real program, only its frame thread is made to.
    void tick();
    /// Sends a frame to stream "in", waits until loop "main" has dealt with it, and gives what stream "out" holds.
    Values step(std::span<const float> frame);
    /// The same for a frame that `send` publishes.
    Values stepBy(const std::function<void()>& send);

    /// The real program, in the folder of files.
    std::unique_ptr<QProcess> spawn(const QStringList& arguments) const;
    Outcome run(const QStringList& arguments) const { return finish(*spawn(arguments)); }
    static Outcome finish(QProcess& process);
    /// Python, with the independent stream client of the samples at hand.
    Outcome python(const QString& script) const;

private:
    std::unique_ptr<QProcess>
    spawn(const QString& program, const QStringList& arguments, const std::function<void()>& prepare = [] {}) const;
    void awaitEngine();

    QTemporaryDir m_files;
    QTemporaryDir m_sockets;
    TemporaryStreamFolder m_streams;
    std::map<std::string, std::unique_ptr<StreamWriter>> m_writers;
    std::unique_ptr<Engine> m_engine;
    std::unique_ptr<QProcess> m_process;
    std::unique_ptr<Session> m_session;
};

/// The start of a loop named "main" from "in" to "out", with the keys of the row's devices, then `more`.
std::string mainLoop(std::string_view kind, std::string_view more);

/// For `initTestCase_data`: a row for each way to place a loop on the CPU or, in that run, on the GPU.
void addPlacements();
/// Only the plainest of them.
void addPlainPlacement();

} // namespace kiloloop::test
