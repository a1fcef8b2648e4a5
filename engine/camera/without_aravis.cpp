#include "camera/camera_device.h"
#include "core/error.h"

namespace kiloloop {

std::unique_ptr<CameraDevice> openCamera(const CameraSettings& /*settings*/) {
    throw SetupError{"This program was built without Aravis, so it cannot read a camera.",
                     "Install Aravis 0.8, and build it again."};
}

} // namespace kiloloop
