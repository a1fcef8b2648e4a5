#pragma once

#include "core/clock.h"

#include <atomic>
#include <string_view>

#include <optional>

namespace kiloloop {

/// Why a control loop does not drive its mirror; `None` while it does.
enum class OpenReason : std::uint8_t {
    None,
    NeverClosed,
    Asked,
    Stopped,
    LowFlux,
    Saturated,
    Diverged,
    RejectedFrames,
    WildFrames,
    StaleInput,
    FrozenInput,
    RankLate,
    RankSilent,
    LeaderOpened,
    InputChanged,
    OutputChanged,
    SecondWriter,
    MirrorStopped,
    DeviceFault
};

/// Whether a guard gave that reason, rather than the operator.
constexpr bool isFault(OpenReason reason) {
    return reason > OpenReason::Stopped;
}

/// The reason shown to the operator; empty while the loop is closed or has never been.
std::string_view whyOpen(OpenReason reason);

/// Whether a control loop is closed. Any thread may open it, and only its frame thread closes it.
class LoopSwitch {
public:
    OpenReason reason() const noexcept { return m_reason.load(); }
    bool closed() const noexcept { return reason() == OpenReason::None; }

    /// The first reason to open is the one that stays. It may blame a `sensor`.
    void open(OpenReason reason, std::optional<std::size_t> sensor = {}) noexcept;
    /// The sensor that it was opened for, if it was for one.
    std::optional<std::size_t> blamedSensor() const noexcept;
    /// For the operator's commands: also ends a return, and cancels every `close` that has been asked so far.
    void requestOpen(OpenReason reason) noexcept;
    [[nodiscard]] bool openRequestedSince(Instant time) const noexcept { return m_lastOpenRequest.load() >= time; }

    /// For the frame thread: opens it, but keeps the mirror in order to take it back to an earlier command.
    void openAndReturn(OpenReason reason) noexcept;
    bool returning() const noexcept { return m_returning.load(); }
    /// Whether the last opening began such a return.
    bool wentBack() const noexcept { return m_wentBack.load(); }
    void endReturn() noexcept { m_returning = false; }
    /// Whether the loop may still write to the mirror.
    bool driving() const noexcept { return closed() || returning(); }

    /// How often it has been closed.
    std::uint64_t closings() const noexcept { return m_closings.load(); }
    /// False, leaving it open, if an open has been requested since `askedAt`.
    [[nodiscard]] bool close(Instant askedAt) noexcept;

private:
    std::atomic<OpenReason> m_reason{OpenReason::NeverClosed};
    /// The first reason since closing that was about a sensor, and that sensor.
    std::atomic<OpenReason> m_blamedFor{OpenReason::None};
    std::atomic<std::size_t> m_blamed{0};
    std::atomic<bool> m_returning{false};
    std::atomic<bool> m_wentBack{false};
    std::atomic<std::uint64_t> m_closings{0};
    std::atomic<Instant> m_lastOpenRequest{Instant::min()};
};

} // namespace kiloloop
