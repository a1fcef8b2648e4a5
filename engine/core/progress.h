#pragma once

#include "core/error.h"

#include <atomic>
#include <functional>
#include <string_view>

namespace kiloloop {

/// How a job says how far it is, and hears that it should stop.
class Progress {
public:
    using Listener = std::function<void(double fraction, std::string_view doing)>;

    Progress() = default;
    Progress(Listener listener, std::function<bool()> cancelled)
        : m_listener(std::move(listener)), m_cancelled(std::move(cancelled)) {}
    Progress(Listener listener, const std::atomic<bool>* cancelled)
        : Progress(std::move(listener), [cancelled] { return cancelled != nullptr && cancelled->load(); }) {}

    bool cancelled() const noexcept { return m_cancelled && m_cancelled(); }

    void throwIfCancelled() const {
        if (cancelled()) throw Cancelled{};
    }

    /// Throws Cancelled once the user has asked for it.
    void report(double fraction, std::string_view doing) const {
        throwIfCancelled();
        if (m_listener) m_listener(fraction, doing);
    }

    /// For the part of the work between those fractions, which reports from 0 to 1 in its turn.
    Progress part(double from, double to) const {
        return {[=, this](double fraction, std::string_view doing) { report(from + fraction * (to - from), doing); },
                m_cancelled};
    }

    /// The same for step `index` of `count` equal ones.
    Progress step(std::size_t index, std::size_t count) const {
        return part(static_cast<double>(index) / static_cast<double>(count),
                    static_cast<double>(index + 1) / static_cast<double>(count));
    }

private:
    Listener m_listener;
    std::function<bool()> m_cancelled;
};

} // namespace kiloloop
