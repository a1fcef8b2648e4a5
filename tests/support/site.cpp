#include "support/site.h"

#include "core/text.h"
#include "image/fits.h"
#include "service/status.h"
#include "stream/stream_images.h"
#include "support/suite.h"

#include <QJsonDocument>

#include <cstdarg>

#include <sys/prctl.h>

#include <csignal>

#ifdef __SANITIZE_THREAD__
// QProcess clones a child that shares our memory. ThreadSanitizer takes that for a fork, and from then on ignores all
// that the calling thread does. This goes past it, to the C library's own.
extern "C" int __clone(int (*run)(void*), void* stack, int flags, void* argument, ...);
extern "C" int clone(int (*run)(void*), void* stack, int flags, void* argument, ...) noexcept {
    va_list rest;
    va_start(rest, argument);
    int* const pidfd = va_arg(rest, int*);
    va_end(rest);
    return __clone(run, stack, flags, argument, pidfd);
}
#endif

namespace kiloloop::test {

namespace {

QString programPath() {
    return QCoreApplication::applicationDirPath() + "/../kiloloop";
}

} // namespace

void await(const std::function<bool()>& condition, const std::string& what) {
    if (!pollUntil(condition, kTimeout, 50us)) throw Error{"Waited in vain for " + what};
}

QJsonDocument Outcome::json() const {
    return QJsonDocument::fromJson(output.toUtf8());
}

Site::Site() {
    qputenv("XDG_RUNTIME_DIR", m_sockets.path().toUtf8());
    qputenv("MILK_SHM_DIR", streams().path().c_str());
}

Site::~Site() {
    if (!m_process) return;
    m_process->terminate();
    m_process->waitForFinished();
}

Path Site::writeText(std::string_view name, std::string_view text) const {
    writeFile(file(name), text, Overwrite::Allow);
    return file(name);
}

void Site::writeImage(std::string_view name, const Shape& shape, std::span<const float> values) const {
    Image image{shape};
    if (values.size() != image.values.size()) throw Error{"The test's image has the wrong size."};
    image.values.assign(values.begin(), values.end());
    writeFits(file(name), image, Overwrite::Allow);
}

StreamWriter& Site::create(const std::string& name, const Shape& shape, PixelType type, std::size_t ringDepth) {
    createStream(streams(), name, {shape, type, ringDepth}, {}, Overwrite::Allow);
    return *(m_writers[name] = std::make_unique<StreamWriter>(streams(), name));
}

Values Site::read(const std::string& name) const {
    return valuesOf(copyNewestFrame({streams(), name, Stream::Access::Look}).image.decoded());
}

std::uint64_t Site::count(const std::string& name) const {
    return Stream{streams(), name, Stream::Access::Look}.count();
}

Engine& Site::engine(std::shared_ptr<Transport> transport) {
    if (!m_engine) {
        m_engine = std::make_unique<Engine>(streams(), nullptr, std::move(transport));
        m_session = localSession(*m_engine);
    }
    return *m_engine;
}

void Site::start(std::string_view toml) {
    engine().add(Configuration::parse(toml, file("loops.toml")));
}

void Site::launch(std::string_view toml, const QStringList& options) {
    m_process = spawn(QStringList{"--no-gui", qt(writeText("loops.toml", toml).string())} + options);
    awaitEngine();
}

void Site::launchUnder(const QStringList& launcher, std::string_view toml, const std::function<void()>& prepare) {
    m_process = spawn(
        launcher[0],
        launcher.mid(1) + QStringList{programPath(), "--no-gui", qt(writeText("loops.toml", toml).string())}, prepare);
    awaitEngine();
}

void Site::awaitEngine() {
    m_session = attachedSession("default");
    await(
        [this] {
            if (m_process->waitForFinished(5)) throw Error{m_process->readAllStandardError().toStdString()};
            return refusalOf([this] { ask("status"); }).isEmpty();
        },
        "the engine");
}

QJsonObject Site::ask(const char* command, QJsonObject fields) {
    fields["command"] = command;
    fields["cwd"] = m_files.path();
    if (!fields.contains("loop")) fields["loop"] = "main";
    const Json answer = m_session->ask(parseJson(QJsonDocument{fields}.toJson().toStdString()));
    return QJsonDocument::fromJson(QByteArray::fromStdString(compactJson(answer))).object();
}

QJsonObject Site::status(const char* loop) {
    const QJsonArray loops = ask("status")["loops"].toArray();
    const auto found =
        std::find_if(loops.begin(), loops.end(), [&](const QJsonValue& each) { return each["name"] == loop; });
    return found != loops.end() ? found->toObject() : QJsonObject{};
}

std::vector<std::string> Site::statusLines() {
    return kiloloop::statusLines(statusFromJson(m_session->ask({{"command", "status"}})));
}

void Site::awaitState(const char* state, const char* detail, const char* loop) {
    QJsonObject last;
    const auto reached = [&] {
        last = status(loop);
        return last["state"] == state && last["detail"].toString().contains(detail);
    };
    if (!pollUntil(reached, kTimeout, 2ms))
        throw Error{fmt::format("Not {} but {}: {}", state, last["state"].toString().toStdString(),
                                last["detail"].toString().toStdString())};
}

QString Site::events() {
    QString lines;
    for (const QJsonValue event : ask("events")["events"].toArray())
        lines += QString{"%1 (x%2)\n"}.arg(event["text"].toString()).arg(event["count"].toInt());
    return lines;
}

void Site::awaitEvent(const char* words) {
    if (!pollUntil([&] { return events().contains(words); }, kTimeout, 2ms))
        throw Error{"Only these events: " + events().toStdString()};
}

void Site::tick() {
    if (m_engine) return m_engine->loop("main")->tick();
    // The frame thread serves requests between looks at its input, so two requests enclose one look.
    ask("reset");
    ask("reset");
}

Values Site::step(std::span<const float> frame) {
    return stepBy([&] { (*this)["in"].publish(frame); });
}

Values Site::stepBy(const std::function<void()>& send) {
    // The timing ring is written last, so the others are then up to date too.
    const Stream timing{streams(), "main_timing", Stream::Access::Look};
    const auto dealtWith = [&] {
        return timing.count() +
               (m_engine ? m_engine->loop("main")->metrics().rejected() : status()["rejected"].toInteger());
    };
    const std::uint64_t before = dealtWith();
    send();
    await([&] { return dealtWith() != before; }, "a frame's result");
    return read("out");
}

std::unique_ptr<QProcess> Site::spawn(const QString& program, const QStringList& arguments,
                                      const std::function<void()>& prepare) const {
    auto process = std::make_unique<QProcess>();
    process->setWorkingDirectory(m_files.path());
    process->setChildProcessModifier([prepare] {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prepare();
    });
    process->start(program, arguments);
    if (!process->waitForStarted()) throw Error{"Cannot start " + program.toStdString()};
    return process;
}

std::unique_ptr<QProcess> Site::spawn(const QStringList& arguments) const {
    return spawn(programPath(), arguments);
}

Outcome Site::finish(QProcess& process) {
    if (process.state() != QProcess::NotRunning && !process.waitForFinished(120'000))
        throw Error{"The program did not end."};
    return {process.exitStatus() == QProcess::NormalExit ? process.exitCode() : -1, process.readAllStandardOutput(),
            process.readAllStandardError()};
}

Outcome Site::python(const QString& script) const {
    // Debian's packages are for Debian's own Python, which need not be first on the path.
    const QString interpreter = QFile::exists("/usr/lib/python3/dist-packages/numpy") ? "/usr/bin/python3" : "python3";
    const QString prelude = QString{"import sys; sys.path.insert(0, '%1')\n"}.arg(qt(sample("streams").string()));
    return finish(*spawn(interpreter, {"-B", "-c", prelude + script}));
}

std::string mainLoop(std::string_view kind, std::string_view more) {
    QFETCH_GLOBAL(const QByteArray, placement);
    return fmt::format("[[loop]]\nname = 'main'\nkind = '{}'\ninput = 'in'\noutput = 'out'\n{}\n{}\n", kind,
                       placement.toStdString(), more);
}

void addPlainPlacement() {
    QTest::addColumn<QByteArray>("placement");
    if (onGpu()) QTest::newRow("resident") << QByteArray{"devices = 'gpu0'\nbackend = 'resident'"};
    if (!onGpu()) QTest::newRow("cpu") << QByteArray{"devices = 'cpu'"};
}

void addPlacements() {
    addPlainPlacement();
    if (!onGpu()) {
        QTest::newRow("cpu twice") << QByteArray{"devices = ['cpu', 'cpu']"};
        return;
    }
    QTest::newRow("cublas") << QByteArray{"devices = 'gpu0'\nbackend = 'cublas'"};
    QTest::newRow("gpu three times") << QByteArray{"devices = ['gpu0', 'gpu0', 'gpu0']"};
    QTest::newRow("gpu and cpu") << QByteArray{"devices = ['gpu0', 'cpu']"};
}

} // namespace kiloloop::test
