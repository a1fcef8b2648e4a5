#pragma once

#include "core/files.h"

#include <QTest>

#include <functional>

namespace kiloloop::test {

inline QString qt(std::string_view text) {
    return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

/// A suite that runs `AlsoOnGpu` is run a second time, with `onGpu()` true; without a GPU that run is skipped.
enum class Runs : std::uint8_t { Once, AlsoOnGpu };

bool registerSuite(const char* name, Runs runs, QObject* (*make)());

template <typename Suite>
bool registerSuite(const char* name, Runs runs = Runs::Once) {
    return registerSuite(name, runs, []() -> QObject* { return new Suite; });
}

/// With no arguments, every suite; otherwise NAME or NAME.gpu, and then Qt Test's own arguments.
int runSuites(QStringList arguments);

bool onGpu();

#ifdef KILOLOOP_SANITIZED
inline constexpr bool kSanitized = true;
#else
inline constexpr bool kSanitized = false;
#endif

/// A file of the outside data in $KILOLOOP_SAMPLES; empty where it is absent.
Path sample(std::string_view relative);

/// The message of what it throws; empty if it does not.
QString refusalOf(const std::function<void()>& work);

} // namespace kiloloop::test

#define REQUIRE_SAMPLE(name, relative)                                                                                 \
    const Path name = sample(relative);                                                                                \
    if ((name).empty()) QSKIP("The sample data is absent; set KILOLOOP_SAMPLES.")

#define VERIFY_CONTAINS(text, words)                                                                                   \
    do {                                                                                                               \
        const QString& whole = text;                                                                                   \
        QVERIFY2(whole.contains(words), qPrintable("It says: " + whole));                                              \
    } while (false)

#define VERIFY_REFUSED(statement, words) VERIFY_CONTAINS(refusalOf([&] { statement; }), words)

#define VERIFY_BELOW(value, limit)                                                                                     \
    do {                                                                                                               \
        const auto verified = static_cast<double>(value);                                                              \
        QVERIFY2(verified < (limit), qPrintable(QString{"It is %1"}.arg(verified)));                                   \
    } while (false)
