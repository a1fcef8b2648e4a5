#pragma once

#include "camera/camera.h"
#include "config/configuration.h"
#include "loop/loop.h"
#include "ranks/ranks.h"
#include "record/recorder.h"

namespace kiloloop {

/// The loops of one process, with their cameras, simulator and recordings. Any thread.
class Engine {
public:
    struct Member {
        std::shared_ptr<Loop> loop;
        /// Stays, for its totals, if the disk ends it.
        std::shared_ptr<Recorder> recorder;
    };
    struct Snapshot {
        StreamFolder folder;
        StreamStyle style;
        std::vector<Member> members;
        std::shared_ptr<Simulator> simulator;
        bool demo = false;
        std::vector<std::shared_ptr<Camera>> cameras;
    };

    /// `transport` is rank 0's way to the others, if there are any.
    explicit Engine(StreamFolder folder, EventLog::Listener listener = {}, std::shared_ptr<Transport> transport = {});
    ~Engine();

    EventLog& events() { return m_events; }
    const Ranks& ranks() const { return *m_ranks; }
    double startTime() const { return m_startTime; }
    Snapshot snapshot() const;
    /// Throws, naming those that there are, if there is none such.
    std::shared_ptr<Loop> loop(const std::string& name) const;

    /// Adds and starts all of its loops, or none.
    void add(const Configuration& configuration);
    /// The same, in place of the demo and of stopped loops of the same names.
    void open(const Configuration& configuration);
    /// A loop or, where none has that name, the camera that writes that stream.
    void remove(const std::string& name);
    /// Changes those keys together.
    void set(const std::string& name, const Json& values, const Path& base, bool forced);
    /// Says what it undid.
    std::string undo(const std::string& name, bool forced);

    /// With no folder, ends the recording.
    void record(const std::string& name, const std::optional<Path>& folder);

    /// In a private stream folder, until `endDemo`.
    void startDemo();
    void endDemo();

    void openAll() const;
    void stopAll() const;
    void requestQuit() { m_quitRequested = true; }
    bool quitRequested() const { return m_quitRequested; }

private:
    /// Throws if a loop so changed would clash with the others.
    void requireNoWiringClash(const LoopSettings& changed) const;
    void addLocked(const Configuration& configuration);
    void removeLocked(const std::string& name);
    void endDemoLocked();

    const StreamFolder m_home;
    const double m_startTime = unixSeconds();
    EventLog m_events;
    const std::shared_ptr<const Ranks> m_ranks;
    const std::shared_ptr<LoopDirectory> m_directory = std::make_shared<LoopDirectory>();
    std::atomic<bool> m_quitRequested{false};
    std::unique_ptr<TemporaryStreamFolder> m_demoFolder;
    /// Held while loops are added or removed, which can be slow.
    std::mutex m_rearranging;
    mutable std::mutex m_mutex;
    Snapshot m_state;
    std::jthread m_demo;
};

} // namespace kiloloop
