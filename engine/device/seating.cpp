#include "device/seating.h"

#include "core/clock.h"
#include "core/error.h"
#include "core/text.h"

#include <algorithm>

namespace kiloloop {

void Seating::clear() {
    const std::scoped_lock lock{m_mutex};
    for (const Seat* seat : m_seats) {
        if (seat->m_askToLeave) seat->m_askToLeave();
    }
}

// A quarter is shared equally, so that a small loop is not starved by a large one, and the rest goes by bytes.
void Seating::regrant() {
    const int least = std::max(1, m_total / std::max(1, 4 * static_cast<int>(m_seats.size())));
    std::vector<int> grants;
    int left = m_total;
    for (const Seat* seat : m_seats) left -= grants.emplace_back(std::min(least, seat->m_useful));
    const auto load = [&](std::size_t i) {
        return grants[i] < m_seats[i]->m_useful ? static_cast<double>(m_seats[i]->m_bytes + 1) / grants[i] : 0;
    };
    for (; left > 0 && !m_seats.empty(); --left) {
        std::size_t neediest = 0;
        for (std::size_t i = 1; i < grants.size(); ++i) neediest = load(i) > load(neediest) ? i : neediest;
        if (load(neediest) > 0) ++grants[neediest];
    }
    for (std::size_t i = 0; i < grants.size(); ++i) m_seats[i]->m_granted = grants[i];
}

bool Seating::withinGrants() {
    const std::scoped_lock lock{m_mutex};
    return std::ranges::all_of(m_seats, [](const Seat* seat) { return seat->m_claimed <= seat->m_granted; });
}

Seat::Seat(Seating& seating, std::function<void()> askToLeave)
    : m_seating(seating), m_askToLeave(std::move(askToLeave)) {
    const std::scoped_lock lock{m_seating.m_mutex};
    if (std::ssize(m_seating.m_seats) == m_seating.m_total) {
        throw SetupError{
            fmt::format("The GPU already has a user on each of its {} multiprocessors.", m_seating.m_total),
            "Stop a loop, or use another device."};
    }
    m_seating.m_seats.push_back(this);
}

Seat::~Seat() {
    vacate();
    const std::scoped_lock lock{m_seating.m_mutex};
    std::erase(m_seating.m_seats, this);
    m_seating.regrant();
}

void Seat::request(std::size_t bytes, int useful) {
    {
        const std::scoped_lock lock{m_seating.m_mutex};
        m_bytes = bytes;
        m_useful = useful;
        m_seating.regrant();
    }
    pollUntil([this] { return m_seating.withinGrants(); }, 1s);
}

int Seat::claim() noexcept {
    const int held = m_claimed.load();
    int free = m_seating.m_free.load();
    int taken = 0;
    do {
        taken = std::min(m_granted.load(), held + free);
    } while (!m_seating.m_free.compare_exchange_weak(free, free + held - taken));
    m_claimed = taken;
    return taken;
}

void Seat::vacate() noexcept {
    m_seating.m_free += m_claimed.exchange(0);
}

bool Seat::outdated() const noexcept {
    const int held = m_claimed.load(std::memory_order_relaxed);
    const int granted = m_granted.load(std::memory_order_relaxed);
    return granted < held || (granted > held && m_seating.m_free.load(std::memory_order_relaxed) > 0);
}

} // namespace kiloloop
