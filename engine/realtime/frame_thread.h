#pragma once

#include "core/threading.h"
#include "realtime/frame_path.h"
#include <thread>

namespace kiloloop {

/// A loop's real-time thread, for as long as it is attached to its streams. Its methods are for the loop's owner.
class FrameThread {
public:
    FrameThread(std::shared_ptr<Pipeline> pipeline, FramePath& path, const ThreadTuning& tuning);
    ~FrameThread();

    const std::shared_ptr<Pipeline>& pipeline() const { return m_pipeline; }
    /// Has the thread run the request, which must be fit for the frame path, and returns when it has.
    void betweenFrames(const std::function<void()>& request);
    void awaitFrameEnd();
    /// `carryOver` gives the new one the state of the old, between two frames.
    void swapPipeline(std::shared_ptr<Pipeline> pipeline,
                      const std::function<void(const Pipeline&, Pipeline&)>& carryOver);

private:
    void run(const std::stop_token& stop) noexcept;

    std::shared_ptr<Pipeline> m_pipeline;
    FramePath& m_path;
    std::atomic<const std::function<void()>*> m_request{nullptr};
    /// Written before the request is posted.
    Instant m_requestDeadline;
    std::jthread m_thread;
};

} // namespace kiloloop
