#include "calibration/measuring/camera_spec.h"
#include "core/text.h"
#include "loop/building/calibrate_sensor.h"
#include "loop/building/header_checks.h"
#include "ranks/remote_input.h"

namespace kiloloop {

CameraSpec CameraSpec::ofStream(const StreamFolder& folder, const std::string& name, Slicing slicing,
                                LoopSettings calibration) {
    calibration.wiring.inputs = {name};
    calibration.loadImages(folder);
    const Shape slice = Stream{folder, name, Stream::Access::Look, Slicing::Ring}.layout().frameShape();
    const auto fits = [&](const ImageSource& source) { return source.image && source.image->shape.fits(slice); };
    if (std::ranges::any_of(calibration.sensor().images, fits)) slicing = Slicing::Ring;

    const Stream stream{folder, name, Stream::Access::Look, slicing};
    return {name, slicing,
            std::make_shared<const SensorCalibration>(calibratePixelSensor(
                calibration, stream.layout().frameShape(), fmt::format("stream \"{}\"", name), nullptr)),
            provenanceOf(calibration, 0, stream.layout().type)};
}

std::vector<CameraSpec> CameraSpec::ofLoop(const Calibration& calibration) {
    std::vector<CameraSpec> cameras;
    for (std::size_t i = 0; i < calibration.sensors.size(); ++i) {
        const InputFormat format = calibration.inputs[i].value_or(InputFormat{});
        const Wiring& wiring = calibration.settings.wiring;
        const bool here = wiring.rankOf(i) == 0;
        cameras.push_back({here ? wiring.inputs[i] : copyNameOf(wiring.name, wiring.inputs[i]),
                           here ? format.slicing : Slicing::AsFlagged, calibration.sensors[i],
                           provenanceOf(calibration.settings, i, format.type)});
    }
    return cameras;
}

} // namespace kiloloop
