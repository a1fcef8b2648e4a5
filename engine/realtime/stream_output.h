#pragma once

#include "realtime/output_stage.h"

namespace kiloloop {

/// The last stage of a loop with no controller: it adds the offset, clips, and publishes every result that is finite.
class StreamOutput final : public OutputStage {
public:
    explicit StreamOutput(const Pipeline& first)
        : m_output(*first.ports->output), m_values(first.output.shape.elements()) {}

    void prepare(Pipeline& /*pipeline*/) noexcept override { m_output.prepare(); }
    std::optional<FrameError> publish(Pipeline& pipeline, const FrameOrigin& origin) noexcept override;
    void finishFrame(Pipeline& pipeline, const FrameOrigin& origin) noexcept override;
    bool hasLostOutput() const noexcept override { return m_output.intruded(); }

private:
    StreamWriter& m_output;
    AlignedVector<float> m_values;
};

} // namespace kiloloop
