#pragma once

#include "realtime/pipeline.h"

namespace kiloloop {

/// What the frame thread does with each result. It lasts as long as the loop is attached to one output, and so through
/// changes of `Pipeline`. Every method is for that thread.
class OutputStage {
public:
    virtual ~OutputStage() = default;

    /// What is known of a sensor's newest frame, before its result is used.
    virtual void noteLight(std::size_t /*sensor*/, const Light& /*light*/) noexcept {}
    /// `onlyMeasure` is for a sensor whose light is not otherwise known.
    virtual void noteGivenFlux(std::size_t /*sensor*/, double /*flux*/, bool /*onlyMeasure*/) noexcept {}
    virtual void noteRepeats(std::size_t /*sensor*/, unsigned /*repeats*/) noexcept {}

    /// The three parts of a frame: while the device works, once its result is there, and after publishing. `publish`
    /// says why if it rejects the frame, which then has no third part.
    virtual void prepare(Pipeline& pipeline) noexcept = 0;
    [[nodiscard]] virtual std::optional<FrameError> publish(Pipeline& pipeline, const FrameOrigin& origin) noexcept = 0;
    virtual void finishFrame(Pipeline& pipeline, const FrameOrigin& origin) noexcept = 0;

    /// Whether another program has written to an output that must be ours alone.
    [[nodiscard]] virtual bool hasLostOutput() const noexcept { return false; }
    virtual void noteRejection(FrameError /*error*/, std::optional<std::size_t> /*sensor*/) noexcept {}
    /// Now and then while no frame comes.
    virtual void idle(Pipeline& /*pipeline*/, std::size_t /*longestSilent*/) noexcept {}
};

} // namespace kiloloop
