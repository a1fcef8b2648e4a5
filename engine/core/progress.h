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
    Progress(Listener listener, const std::atomic<bool>* cancelled)
        : m_listener(std::move(listener)), m_cancelled(cancelled) {}

    bool cancelled() const noexcept { return m_cancelled != nullptr && m_cancelled->load(); }

    void throwIfCancelled() const {
        if (cancelled()) throw Cancelled{};
    }

    /// Throws Cancelled once the user has asked for it.
    void report(double fraction, std::string_view doing) const {
        throwIfCancelled();
        if (m_listener) m_listener(fraction, doing);
    }

    /// For step `index` of `count` equal ones, which reports from 0 to 1 in its turn.
    Progress step(std::size_t index, std::size_t count) const {
        return {[this, index, count](double fraction, std::string_view doing) {
                    report((static_cast<double>(index) + fraction) / static_cast<double>(count), doing);
                },
                m_cancelled};
    }

private:
    Listener m_listener;
    const std::atomic<bool>* m_cancelled = nullptr;
};

} // namespace kiloloop
