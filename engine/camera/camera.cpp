#include "camera/camera.h"

#include "core/error.h"
#include "core/text.h"
#include "core/threads.h"
#include "stream/own_stream.h"

namespace kiloloop {
namespace {

constexpr std::string_view kCameraRole = "camera";
constexpr Duration kLookPeriod = 100ms;
constexpr Duration kRetryPeriod = 500ms;

} // namespace

Camera::Camera(StreamFolder folder, StreamStyle style, CameraSettings settings, EventLog& events)
    : m_folder(std::move(folder)), m_style(std::move(style)), m_settings(std::move(settings)), m_events(events),
      m_status{m_settings.id, m_settings.stream} {
    requireOwnStream(m_folder, m_settings.stream, kCameraRole);
    try {
        connect();
    } catch (const NotReady& absent) {
        note(Severity::Warning, false, absent.what());
    }
    m_thread = std::jthread{[this](const std::stop_token& stop) { run(stop); }};
    tuneThread(m_thread, "kl-camera");
}

CameraStatus Camera::status() const {
    const std::scoped_lock lock{m_mutex};
    CameraStatus status = m_status;
    status.frames = m_frames;
    status.lost = m_lost;
    return status;
}

void Camera::note(Severity severity, bool connected, const std::string& detail) {
    std::unique_lock lock{m_mutex};
    m_status.connected = connected;
    if (std::exchange(m_status.detail, detail) == detail) return;
    lock.unlock();
    m_events.add(severity, m_settings.stream, connected ? detail : detail + " It will be tried again.");
}

void Camera::connect() {
    std::unique_ptr<CameraDevice> device = openCamera(m_settings);
    prepareStream(device->format());
    m_device = std::move(device);
    m_stamper = {};
    const StreamLayout& layout = m_writer->stream().layout();
    note(Severity::Info, true,
         fmt::format("Connected to {}, with frames of {} {}.", m_device->description(), layout.frameShape().text(),
                     nameOf(layout.type)));
}

// A stream that fits is kept, so that its readers go on after the camera comes back.
void Camera::prepareStream(const CameraFrame& frame) {
    const StreamPlan plan{.frame = {frame.width, frame.height},
                          .type = PixelFormat{frame.pixelFormat}.type(),
                          .role = std::string{kCameraRole}};
    if (m_writer && fitsPlan(m_writer->stream(), plan)) return;
    m_writer.reset();
    auto writer = openOwnStream(m_folder, m_settings.stream, plan, m_style);
    writer->drive();
    m_writer = std::move(writer);
}

void Camera::publish(const CameraFrame& frame) {
    const PixelFormat format{frame.pixelFormat};
    const std::optional<FrameOrigin> origin =
        format.isWhole(frame) ? m_stamper.stamp(frame, Timestamp::now()) : std::nullopt;
    if (!origin) return;
    if (const StreamLayout& layout = m_writer->stream().layout();
        layout.shape[0] != frame.width || layout.shape[1] != frame.height || layout.type != format.type())
        prepareStream(frame);
    format.unpack(frame, m_writer->begin());
    m_writer->commit(*origin);
    ++m_frames;
    m_lost += origin->lostBefore;
}

void Camera::run(const std::stop_token& stop) {
    const std::function<void(const CameraFrame&)> take = std::bind_front(&Camera::publish, this);
    for (std::uint64_t told = 0; !stop.stop_requested();) {
        try {
            if (!m_device) connect();
            for (const Instant end = Clock::now() + kLookPeriod; Clock::now() < end;)
                m_device->receive(kLookPeriod, take);
            if (m_writer->stream().stale()) prepareStream(m_device->format());
            if (const std::uint64_t fresh = m_lost - told; fresh != 0)
                m_events.add(Severity::Warning, m_settings.stream, "A frame was lost on its way from the camera.",
                             fresh);
            told = m_lost;
        } catch (const std::exception& trouble) {
            note(m_device || codeOf(trouble) != ErrorCode::NotReady ? Severity::Fault : Severity::Warning, false,
                 describe(trouble));
            m_device.reset();
            pollUntil([&] { return stop.stop_requested(); }, kRetryPeriod, 10ms);
        }
    }
}

} // namespace kiloloop
