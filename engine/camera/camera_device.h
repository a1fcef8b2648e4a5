#pragma once

#include "core/clock.h"

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace kiloloop {

struct CameraSettings {
    /// As Aravis names it, or its address.
    std::string id;
    std::string stream;
    /// GenICam's names with their values, which are set in this order.
    std::vector<std::pair<std::string, std::string>> features;

    bool operator==(const CameraSettings&) const = default;
};

struct CameraFrame {
    std::size_t width = 0;
    std::size_t height = 0;
    /// GenICam's code.
    std::uint32_t pixelFormat = 0;
    /// Bytes after each row.
    std::size_t padding = 0;
    std::span<const std::byte> bytes;
    /// By the camera's own counter and clock. The time is 0 where it has none.
    std::uint64_t number = 0;
    std::chrono::nanoseconds time{};
};

/// A camera that is acquiring, for as long as this lives. For one thread.
class CameraDevice {
public:
    virtual ~CameraDevice() = default;

    /// Its maker and model.
    virtual std::string description() const = 0;
    /// What its frames will be like, without any pixels.
    virtual CameraFrame format() const = 0;
    /// Hands over the next frame, if one comes whole within that time. Throws NotReady once the camera has gone.
    virtual void receive(Duration timeout, const std::function<void(const CameraFrame&)>& take) = 0;
};

/// Throws NotReady if it is not there or another program has it, and SetupError for a wrong feature.
std::unique_ptr<CameraDevice> openCamera(const CameraSettings& settings);

} // namespace kiloloop
