#pragma once

#include "soak/command_watcher.h"
#include "support/site.h"

namespace kiloloop::test {

/// The simulator, an engine and a console, each in a process of its own, and the faults that can befall them. The
/// engine has a mirror with channels, and a loop that tunes itself and is recorded. One of its two sensors is the upper
/// half of the camera, and the other is the slopes that a second loop makes of the lower half.
class SoakBench {
public:
    /// The recordings go to `disk`.
    SoakBench(Site& site, Path disk);
    ~SoakBench();

    /// Makes the fault that the random `bits` choose, and checks how the engine meets it.
    void strike(std::uint64_t bits);
    /// Closes the loop as an operator would, checks the recording so far, and begins another.
    void recover();
    /// The camera's count less the frames that the slopes loop has processed, missed or rejected.
    qint64 unaccounted();
    /// A process whose pipe is full would stand still.
    void discardOutput();
    CommandWatcher::Counts counts() const { return m_watcher->counts(); }

private:
    static constexpr float kStroke = 1.5;
    static constexpr float kMaxStep = 0.3F;

    void calibrate();
    void awaitOpening(const char* reason);
    /// Stops the simulator between two frames, and lets `act` have its camera's stream.
    void withCameraStopped(const std::function<void(StreamWriter&)>& act);

    void restartCamera();
    void restartConsole();
    void damageStream(std::uint64_t choice);
    void loseCamera();
    void loseStar();
    void spoilFrames(std::uint64_t choice);
    void mistype(std::uint64_t choice);
    void writeToMirror(bool ownChannel);
    void diverge();
    void fillDisk();
    void railOpenMirror();
    void spoilSavedFiles();
    void upsetCounter(std::uint64_t choice);

    Site& m_site;
    Path m_disk;
    std::unique_ptr<QProcess> m_camera;
    std::unique_ptr<QProcess> m_console;
    std::unique_ptr<CommandWatcher> m_watcher;
};

} // namespace kiloloop::test
