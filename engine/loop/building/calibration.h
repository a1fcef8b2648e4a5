#pragma once

#include "controller/controller_calibration.h"
#include "loop/settings.h"
#include "mirror/channel_sum.h"
#include "mirror/output_calibration.h"
#include "sensor/sensor_input.h"

namespace kiloloop {

/// A loop's settings as the arithmetic of its four stages, checked and in their final form. It never changes.
struct Calibration {
    /// Every image in `settings` must have been read. Without an input, its shape is guessed from them.
    /// What is still right in `before`, which may be null, is shared with it.
    Calibration(LoopSettings settings, InputFormats inputs, const Calibration* before);

    /// Null without a controller, or where each coefficient is an actuator.
    std::shared_ptr<const Matrix> modes() const;
    /// 0 without a controller.
    std::size_t modeCount() const { return controller ? controller->terms.size() : 0; }

    LoopSettings settings;
    /// Each input's format, with its `slicing` decided.
    InputFormats inputs;

    std::vector<std::shared_ptr<const SensorCalibration>> sensors;
    /// The reconstructor's. Null where slopes go straight to the output.
    std::shared_ptr<const Matrix> matrix;
    /// The columns that it leaves out are 0 here.
    std::vector<float> columnWeights;
    /// Each sensor's columns of it.
    std::vector<std::shared_ptr<const Matrix>> parts;
    /// Null where there is none.
    std::shared_ptr<const ControllerCalibration> controller;
    /// Only of a mirror with channels.
    std::shared_ptr<const CombinerCalibration> combiner;
    OutputCalibration output;

private:
    void calibrateIdleBasis(const Calibration* before);
};

} // namespace kiloloop
