#pragma once

#include "camera/frame_stamper.h"
#include "camera/pixel_format.h"
#include "core/event_log.h"
#include "stream/create_stream.h"

#include <thread>

namespace kiloloop {

struct CameraStatus {
    std::string id;
    std::string stream;
    bool connected = false;
    /// What it is, or why it is not connected.
    std::string detail;
    std::uint64_t frames = 0;
    std::uint64_t lost = 0;
};

/// Publishes a camera's frames to a stream, on a thread of its own, and finds the camera again whenever it has gone.
class Camera {
public:
    /// A camera that is not there yet is waited for. Any other mistake is thrown.
    Camera(StreamFolder folder, StreamStyle style, CameraSettings settings, EventLog& events);

    const CameraSettings& settings() const { return m_settings; }
    /// Any thread.
    CameraStatus status() const;

private:
    void connect();
    void prepareStream(const CameraFrame& frame);
    void publish(const CameraFrame& frame);
    void run(const std::stop_token& stop);
    /// Makes an event if that is news.
    void note(Severity severity, bool connected, const std::string& detail);

    const StreamFolder m_folder;
    const StreamStyle m_style;
    const CameraSettings m_settings;
    EventLog& m_events;
    std::unique_ptr<CameraDevice> m_device;
    std::unique_ptr<StreamWriter> m_writer;
    FrameStamper m_stamper;
    mutable std::mutex m_mutex;
    CameraStatus m_status;
    std::atomic<std::uint64_t> m_frames{0};
    std::atomic<std::uint64_t> m_lost{0};
    /// Declared last, so that it is joined before the members that it uses are destroyed.
    std::jthread m_thread;
};

} // namespace kiloloop
