#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

namespace kiloloop {

class SmLease;

/// Shares one GPU's multiprocessors among those who use it. A resident kernel's block fills a multiprocessor, and
/// its blocks wait for each other, so together such kernels must never ask for more than there are.
class SmAllocator {
public:
    explicit SmAllocator(int multiprocessors) : m_total(multiprocessors), m_free(multiprocessors) {}

    /// Whether any resident kernel may be running.
    bool occupied() const noexcept { return m_free.load() != m_total; }
    /// Asks every resident kernel to leave between two frames. Each comes back with its next frame.
    void clear();
    /// The multiprocessors that are granted to the leases of that holder.
    int grantedTo(std::string_view holder);

private:
    friend class SmLease;
    void regrant();
    bool withinGrants();

    const int m_total;
    std::atomic<int> m_free;
    std::mutex m_mutex;
    std::vector<SmLease*> m_leases;
};

/// One user's share. A resident kernel claims its grant before each launch; ordinary kernels claim nothing, and run on
/// what is left unclaimed.
class SmLease {
public:
    /// `askToLeave` is for a resident kernel, and is called from any thread.
    explicit SmLease(SmAllocator& smAllocator, std::string holder = {}, std::function<void()> askToLeave = {});
    SmLease(const SmLease&) = delete;
    SmLease& operator=(const SmLease&) = delete;
    ~SmLease();

    /// Says how much data it works on and how many multiprocessors could help, and waits for others to make room.
    void request(std::size_t bytes, int useful);

    /// These are for the frame path, on one thread. `claim` gives what is held now, which can be short of the grant.
    int claim() noexcept;
    void release() noexcept;
    /// Whether `claim` would give another number.
    bool outdated() const noexcept;

private:
    friend class SmAllocator;

    SmAllocator& m_smAllocator;
    std::string m_holder;
    std::function<void()> m_askToLeave;
    std::size_t m_bytes = 0;
    int m_useful = 0;
    std::atomic<int> m_granted{0};
    std::atomic<int> m_claimed{0};
};

} // namespace kiloloop
