#pragma once

#include "core/clock.h"

#include <atomic>
#include <string_view>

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
    StaleInput,
    InputChanged,
    OutputChanged,
    SecondWriter,
    DeviceFault
};

/// The reason shown to the operator; empty while the loop is closed or has never been.
std::string_view whyOpen(OpenReason reason);

/// Whether a control loop is closed. Any thread may open it, and only its frame thread closes it.
class LoopSwitch {
public:
    OpenReason reason() const noexcept { return m_reason.load(); }
    bool closed() const noexcept { return reason() == OpenReason::None; }

    /// The first reason to open is the one that stays.
    void open(OpenReason reason) noexcept;
    /// For the operator's commands: also cancels every `close` that has been asked so far.
    void requestOpen(OpenReason reason) noexcept;
    [[nodiscard]] bool openRequestedSince(Instant time) const noexcept { return m_lastOpenRequest.load() >= time; }

    /// False, leaving it open, if an open has been requested since `askedAt`.
    [[nodiscard]] bool close(Instant askedAt) noexcept;

private:
    std::atomic<OpenReason> m_reason{OpenReason::NeverClosed};
    std::atomic<Instant> m_lastOpenRequest{Instant::min()};
};

} // namespace kiloloop
