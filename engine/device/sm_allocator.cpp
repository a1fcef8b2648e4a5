#include "device/sm_allocator.h"

#include "core/clock.h"
#include "core/error.h"
#include "core/text.h"

#include <algorithm>

namespace kiloloop {

void SmAllocator::clear() {
    const std::scoped_lock lock{m_mutex};
    for (const SmLease* lease : m_leases) {
        if (lease->m_askToLeave) lease->m_askToLeave();
    }
}

int SmAllocator::grantedTo(std::string_view holder) {
    const std::scoped_lock lock{m_mutex};
    int granted = 0;
    for (const SmLease* lease : m_leases) granted += lease->m_holder == holder ? lease->m_granted.load() : 0;
    return granted;
}

// A quarter is shared equally, so that a small loop is not starved by a large one, and the rest goes by bytes.
void SmAllocator::regrant() {
    const int least = std::max(1, m_total / std::max(1, 4 * static_cast<int>(m_leases.size())));
    std::vector<int> grants;
    int left = m_total;
    for (const SmLease* lease : m_leases) left -= grants.emplace_back(std::min(least, lease->m_useful));
    const auto load = [&](std::size_t i) {
        return grants[i] < m_leases[i]->m_useful ? static_cast<double>(m_leases[i]->m_bytes + 1) / grants[i] : 0;
    };
    for (; left > 0 && !m_leases.empty(); --left) {
        std::size_t neediest = 0;
        for (std::size_t i = 1; i < grants.size(); ++i) neediest = load(i) > load(neediest) ? i : neediest;
        if (load(neediest) > 0) ++grants[neediest];
    }
    for (std::size_t i = 0; i < grants.size(); ++i) m_leases[i]->m_granted = grants[i];
}

bool SmAllocator::withinGrants() {
    const std::scoped_lock lock{m_mutex};
    return std::ranges::all_of(m_leases, [](const SmLease* lease) { return lease->m_claimed <= lease->m_granted; });
}

SmLease::SmLease(SmAllocator& smAllocator, std::string holder, std::function<void()> askToLeave)
    : m_smAllocator(smAllocator), m_holder(std::move(holder)), m_askToLeave(std::move(askToLeave)) {
    const std::scoped_lock lock{m_smAllocator.m_mutex};
    if (std::ssize(m_smAllocator.m_leases) == m_smAllocator.m_total) {
        throw SetupError{
            fmt::format("The GPU already has a user on each of its {} multiprocessors.", m_smAllocator.m_total),
            "Stop a loop, or use another device."};
    }
    m_smAllocator.m_leases.push_back(this);
}

SmLease::~SmLease() {
    release();
    const std::scoped_lock lock{m_smAllocator.m_mutex};
    std::erase(m_smAllocator.m_leases, this);
    m_smAllocator.regrant();
}

void SmLease::request(std::size_t bytes, int useful) {
    {
        const std::scoped_lock lock{m_smAllocator.m_mutex};
        m_bytes = bytes;
        m_useful = useful;
        m_smAllocator.regrant();
    }
    pollUntil([this] { return m_smAllocator.withinGrants(); }, 1s);
}

int SmLease::claim() noexcept {
    const int held = m_claimed.load();
    int free = m_smAllocator.m_free.load();
    int taken = 0;
    do {
        taken = std::min(m_granted.load(), held + free);
    } while (!m_smAllocator.m_free.compare_exchange_weak(free, free + held - taken));
    m_claimed = taken;
    return taken;
}

void SmLease::release() noexcept {
    m_smAllocator.m_free += m_claimed.exchange(0);
}

bool SmLease::outdated() const noexcept {
    const int held = m_claimed.load(std::memory_order_relaxed);
    const int granted = m_granted.load(std::memory_order_relaxed);
    return granted < held || (granted > held && m_smAllocator.m_free.load(std::memory_order_relaxed) > 0);
}

} // namespace kiloloop
