#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <mutex>
#include <vector>

namespace kiloloop {

class Seat;

/// Shares one GPU's multiprocessors among those who use it. A resident kernel's block fills a multiprocessor, and
/// its blocks wait for each other, so together such kernels must never ask for more than there are.
class Seating {
public:
    explicit Seating(int multiprocessors) : m_total(multiprocessors), m_free(multiprocessors) {}

    /// Whether any resident kernel may be running.
    bool occupied() const noexcept { return m_free.load() != m_total; }
    /// Asks every resident kernel to leave between two frames. Each comes back with its next frame.
    void clear();

private:
    friend class Seat;
    void regrant();
    bool withinGrants();

    const int m_total;
    std::atomic<int> m_free;
    std::mutex m_mutex;
    std::vector<Seat*> m_seats;
};

/// One user's share. A resident kernel claims its grant before each launch; ordinary kernels claim nothing, and run on
/// what is left unclaimed.
class Seat {
public:
    /// `askToLeave` is for a resident kernel, and is called from any thread.
    explicit Seat(Seating& seating, std::function<void()> askToLeave = {});
    Seat(const Seat&) = delete;
    Seat& operator=(const Seat&) = delete;
    ~Seat();

    /// Says how much data it works on and how many multiprocessors could help, and waits for others to make room.
    void request(std::size_t bytes, int useful);

    /// These are for the frame path, on one thread. `claim` gives what is held now, which can be short of the grant.
    int claim() noexcept;
    void vacate() noexcept;
    /// Whether `claim` would give another number.
    bool outdated() const noexcept;

private:
    friend class Seating;

    Seating& m_seating;
    std::function<void()> m_askToLeave;
    std::size_t m_bytes = 0;
    int m_useful = 0;
    std::atomic<int> m_granted{0};
    std::atomic<int> m_claimed{0};
};

} // namespace kiloloop
