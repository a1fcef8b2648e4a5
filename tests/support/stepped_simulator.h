#pragma once

#include "support/site.h"

namespace kiloloop::test {

/// Takes over the pacing of an engine's simulator, and runs it in lock-step with the engine's loops.
class SteppedSimulator {
public:
    explicit SteppedSimulator(Engine& engine) : m_engine(engine.snapshot()) {
        m_engine.simulator->stop();
        for (const Engine::Member& member : m_engine.members) member.loop->tick();
    }

    /// Gives the means over those frames.
    Plant::Quality run(int frames) {
        double squares = 0;
        double strehl = 0;
        for (int frame = 0; frame < frames; ++frame) {
            const Plant::Quality quality = m_engine.simulator->step();
            for (const Engine::Member& member : m_engine.members) awaitNewestFrame(*member.loop);
            squares += quality.residualRms * quality.residualRms / frames;
            strehl += quality.strehl.value_or(0) / frames;
        }
        return {std::sqrt(squares), strehl};
    }

private:
    /// A loop looks at its input between two requests.
    static void awaitNewestFrame(Loop& loop) {
        if (loop.sumsChannels()) return;
        loop.betweenFrames([] {});
        loop.betweenFrames([] {});
    }

    Engine::Snapshot m_engine;
};

} // namespace kiloloop::test
