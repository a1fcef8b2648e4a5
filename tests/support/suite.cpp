#include "support/suite.h"

#include "device/inventory.h"

#include <map>

namespace kiloloop::test {
namespace {

/// What CTest takes for a skipped test.
constexpr int kSkipped = 77;

std::map<QString, QObject* (*)()>& suites() {
    static std::map<QString, QObject* (*)()> all;
    return all;
}

bool gpuRun = false;

int runSuite(const QString& name, const QStringList& arguments) {
    gpuRun = name.endsWith(".gpu");
    if (gpuRun && gpuInventory().gpus.empty()) {
        std::printf("SKIP   : %s: %s\n", qPrintable(name), gpuInventory().whyNone.c_str());
        return kSkipped;
    }
    const std::unique_ptr<QObject> suite{suites().at(name)()};
    try {
        return QTest::qExec(suite.get(), arguments) == 0 ? 0 : 1;
    } catch (const std::exception& error) {
        std::printf("FAIL!  : %s threw: %s\n", qPrintable(name), error.what());
        return 1;
    }
}

} // namespace

bool registerSuite(const char* name, Runs runs, QObject* (*make)()) {
    suites()[name] = make;
    if (runs == Runs::AlsoOnGpu) suites()[QString{name} + ".gpu"] = make;
    return true;
}

int runSuites(QStringList arguments) {
    if (arguments.size() > 1 && suites().contains(arguments[1])) {
        const QString name = arguments.takeAt(1);
        return runSuite(name, arguments);
    }
    int failures = 0;
    for (const auto& [name, make] : suites()) {
        if (arguments.size() > 1) std::puts(qPrintable(name));
        failures += arguments.size() > 1 || runSuite(name, arguments) == 1 ? 1 : 0;
    }
    return failures == 0 || arguments.value(1) == "--list" ? 0 : 1;
}

bool onGpu() {
    return gpuRun;
}

Path sample(std::string_view relative) {
    const Path file =
        std::filesystem::absolute(qEnvironmentVariable("KILOLOOP_SAMPLES", "../shared").toStdString()) / relative;
    return std::filesystem::exists(file) ? file : Path{};
}

QString refusalOf(const std::function<void()>& work) {
    try {
        work();
    } catch (const std::exception& error) {
        return error.what();
    }
    return {};
}

} // namespace kiloloop::test
