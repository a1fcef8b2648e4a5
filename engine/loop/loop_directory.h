#pragma once

#include "loop/loop_observer.h"
#include "realtime/combiner.h"

#include <list>
#include <mutex>

namespace kiloloop {

/// How the loops of one engine are connected, and which are closed. It lets a loop ask about the others without
/// holding on to them. Any thread.
class LoopDirectory {
public:
    struct Followed {
        /// Empty where the loop follows none.
        std::string name;
        /// Null where there is no such control loop.
        std::shared_ptr<const LoopSwitch> loopSwitch;
        bool feedsInput = false;
    };

    struct Combining {
        std::string name;
        std::shared_ptr<CombinerAccess> access;
    };

    /// Adds a loop or updates it. Each is known by its switch.
    void enter(const std::shared_ptr<LoopSwitch>& loop, const std::shared_ptr<CombinerAccess>& access,
               const LoopSettings& settings);
    void remove(const LoopSwitch& loop);

    Followed leaderOf(const StreamFolder& folder, const LoopSwitch& loop) const;
    /// The mirror of which that stream is a channel; both are empty if there is none.
    Combining mirrorWithChannel(const StreamFolder& folder, const std::string& stream) const;
    /// Opens the loops that follow this one, and those that follow them.
    void openFollowers(const StreamFolder& folder, const LoopSwitch& loop) const;
    /// The name of a closed loop whose frames or commands pass through this one, which may be itself; else empty.
    /// A running mirror with channels counts as closed.
    std::string closedLoopThrough(const StreamFolder& folder, const LoopSwitch& loop) const;

    /// That loop's name, and then those of the loops that its frames come through, back to the camera.
    std::vector<std::string> withFeeders(const StreamFolder& folder, const std::string& name) const;
    /// For as long as the observer lives, it hears of that loop and of those that feed it.
    void observe(const std::string& name, const std::shared_ptr<LoopObserver>& observer);
    std::vector<std::shared_ptr<LoopObserver>> observersOf(const StreamFolder& folder, const std::string& name) const;

private:
    struct Entry {
        bool controls() const { return wiring.stages().controller; }

        std::shared_ptr<LoopSwitch> loopSwitch;
        std::shared_ptr<CombinerAccess> combinerAccess;
        Wiring wiring;
        std::vector<std::string> written;
        std::optional<std::string> follows;
        bool hasModes = false;
    };

    const Entry& entryOf(const LoopSwitch& loop) const;
    /// The loops that its frames have come through, the nearest first, back to the first control loop or the camera.
    std::vector<const Entry*> upstreamOf(const StreamFolder& folder, const Entry& loop) const;
    /// Null if no loop writes it.
    const Entry* writerOf(const StreamFolder& folder, const std::string& stream) const;
    Followed leaderOf(const StreamFolder& folder, const Entry& loop) const;

    mutable std::mutex m_mutex;
    /// The newest first: a loop that has been replaced may linger under the same name.
    std::list<Entry> m_entries;
    std::vector<std::pair<std::string, std::weak_ptr<LoopObserver>>> m_observers;
};

} // namespace kiloloop
