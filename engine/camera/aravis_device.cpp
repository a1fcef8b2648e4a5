#include "camera/camera_device.h"
#include "core/error.h"
#include "core/host_memory.h"
#include "core/text.h"

#include <arv.h>

#include <atomic>
#include <cmath>

namespace kiloloop {
namespace {

struct Unreference {
    void operator()(void* object) const noexcept { g_object_unref(object); }
};
template <typename T>
using Owned = std::unique_ptr<T, Unreference>;

/// Receives the error of one call of Aravis's.
class Outcome {
public:
    Outcome() = default;
    Outcome(const Outcome&) = delete;
    Outcome& operator=(const Outcome&) = delete;
    ~Outcome() { g_clear_error(&m_error); }

    GError** place() { return &m_error; }
    /// A camera that does not answer may yet come back, where one that refuses will refuse again.
    void check(const std::string& doing) const {
        if (m_error == nullptr) return;
        const std::string message = fmt::format("Cannot {}: {}.", doing, printable(m_error->message));
        for (const int code : {ARV_DEVICE_ERROR_NOT_FOUND, ARV_DEVICE_ERROR_NOT_CONNECTED, ARV_DEVICE_ERROR_TIMEOUT,
                               ARV_DEVICE_ERROR_TRANSFER_ERROR, ARV_DEVICE_ERROR_NOT_CONTROLLER}) {
            if (g_error_matches(m_error, ARV_DEVICE_ERROR, code) != 0) throw NotReady{message};
        }
        throw SetupError{message};
    }

private:
    GError* m_error = nullptr;
};

/// Calls a function whose last argument receives its error.
template <typename Function, typename... Arguments>
auto callAravis(const std::string& doing, Function function, Arguments... arguments) {
    Outcome outcome;
    if constexpr (std::is_void_v<decltype(function(arguments..., nullptr))>) {
        function(arguments..., outcome.place());
        outcome.check(doing);
    } else {
        const auto result = function(arguments..., outcome.place());
        outcome.check(doing);
        return result;
    }
}

/// Aravis would take any text for a number, as 0.
void setFeature(ArvDevice* device, const std::string& name, const std::string& value) {
    const std::string doing = printable(fmt::format("set {} to {}", name, value));
    const auto refuse = [&](const char* why) {
        throw SetupError{fmt::format("Cannot {}: {}.", doing, why), "'arv-tool-0.8 features' lists the camera's."};
    };
    const auto set = [&](auto function, auto... typed) { callAravis(doing, function, device, name.c_str(), typed...); };
    ArvGcNode* node = arv_device_get_feature(device, name.c_str());
    if (node == nullptr) refuse("the camera has no such feature");
    if (ARV_IS_GC_COMMAND(node) != 0) return set(arv_device_execute_command);
    if (ARV_IS_GC_ENUMERATION(node) != 0 || ARV_IS_GC_STRING(node) != 0)
        return set(arv_device_set_string_feature_value, value.c_str());
    if (ARV_IS_GC_BOOLEAN(node) != 0) {
        const std::string word = lowercase(value);
        if (word != "true" && word != "false" && word != "1" && word != "0") refuse("it takes true or false");
        return set(arv_device_set_boolean_feature_value, word == "true" || word == "1" ? 1 : 0);
    }
    const double number = parseNumber(value).value_or(NAN);
    if (std::isnan(number)) refuse("it takes a number");
    if (ARV_IS_GC_FLOAT(node) != 0) return set(arv_device_set_float_feature_value, number);
    if (number != std::round(number) || std::abs(number) > 0x1p53) refuse("it takes a whole number");
    set(arv_device_set_integer_feature_value, static_cast<gint64>(number));
}

class AravisDevice final : public CameraDevice {
public:
    explicit AravisDevice(const CameraSettings& settings)
        : m_camera(callAravis(printable(fmt::format("open camera \"{}\"", settings.id)), arv_camera_new,
                              settings.id.c_str())) {
        ArvCamera* camera = m_camera.get();
        ArvDevice* device = arv_camera_get_device(camera);
        if (ARV_IS_GV_DEVICE(device) != 0 && arv_gv_device_is_controller(ARV_GV_DEVICE(device)) == 0)
            throw NotReady{fmt::format("Another program controls camera \"{}\".", printable(settings.id))};
        g_signal_connect_swapped(device, "control-lost", G_CALLBACK(+[](std::atomic<bool>* lost) { *lost = true; }),
                                 &m_lost);
        arv_camera_set_range_check_policy(camera, ARV_RANGE_CHECK_POLICY_ENABLE);
        // One that was left acquiring refuses most features. Not every camera has these two.
        arv_camera_stop_acquisition(camera, nullptr);
        arv_camera_set_acquisition_mode(camera, ARV_ACQUISITION_MODE_CONTINUOUS, nullptr);
        for (const auto& [name, value] : settings.features) setFeature(device, name, value);

        gint width = 0;
        gint height = 0;
        callAravis("read the frame's size", arv_camera_get_region, camera, nullptr, nullptr, &width, &height);
        m_format = {static_cast<std::size_t>(width), static_cast<std::size_t>(height),
                    callAravis("read the pixel format", arv_camera_get_pixel_format, camera)};
        for (const auto name : {arv_camera_get_vendor_name, arv_camera_get_model_name}) {
            if (const char* text = name(camera, nullptr)) m_description += printable(text) + ' ';
        }
        const std::size_t payload = callAravis("read the frame's size", arv_camera_get_payload, camera);
        requireHostMemory(static_cast<double>(kBuffers * payload), "The camera's buffers");
        m_stream.reset(callAravis("receive frames", arv_camera_create_stream, camera, nullptr, nullptr));
        for (std::size_t i = 0; i < kBuffers; ++i)
            arv_stream_push_buffer(m_stream.get(), arv_buffer_new_allocate(payload));
        callAravis("start the camera", arv_camera_start_acquisition, camera);
    }
    AravisDevice(const AravisDevice&) = delete;
    AravisDevice& operator=(const AravisDevice&) = delete;
    ~AravisDevice() override {
        if (!m_lost) arv_camera_stop_acquisition(m_camera.get(), nullptr);
    }

    std::string description() const override { return std::string{trimmed(m_description)}; }
    CameraFrame format() const override { return m_format; }

    void receive(Duration timeout, const std::function<void(const CameraFrame&)>& take) override {
        Owned<ArvBuffer> owned{arv_stream_timeout_pop_buffer(m_stream.get(), timeout / 1us)};
        ArvBuffer* buffer = owned.get();
        if (buffer == nullptr && m_lost) throw NotReady{"The camera has gone, or has been restarted."};
        if (buffer == nullptr) return;
        std::size_t size = 0;
        const bool whole =
            arv_buffer_get_status(buffer) == ARV_BUFFER_STATUS_SUCCESS && arv_buffer_get_n_parts(buffer) > 0;
        if (const void* pixels = whole ? arv_buffer_get_image_data(buffer, &size) : nullptr) {
            gint padding = 0;
            arv_buffer_get_image_padding(buffer, &padding, nullptr);
            take({.width = static_cast<std::size_t>(arv_buffer_get_image_width(buffer)),
                  .height = static_cast<std::size_t>(arv_buffer_get_image_height(buffer)),
                  .pixelFormat = arv_buffer_get_image_pixel_format(buffer),
                  .padding = static_cast<std::size_t>(padding),
                  .bytes = {static_cast<const std::byte*>(pixels), size},
                  .number = arv_buffer_get_frame_id(buffer),
                  .time = std::chrono::nanoseconds{arv_buffer_get_timestamp(buffer)}});
        }
        arv_stream_push_buffer(m_stream.get(), owned.release());
    }

private:
    static constexpr std::size_t kBuffers = 16;

    /// Declared first, since Aravis's own thread sets it for as long as the camera lives.
    std::atomic<bool> m_lost{false};
    Owned<ArvCamera> m_camera;
    Owned<ArvStream> m_stream;
    CameraFrame m_format;
    std::string m_description;
};

} // namespace

std::unique_ptr<CameraDevice> openCamera(const CameraSettings& settings) {
    return std::make_unique<AravisDevice>(settings);
}

} // namespace kiloloop
