#include "support/live_bench.h"

#include "core/random.h"
#include "stream/stream_images.h"
#include "support/suite.h"

#include <cblas.h>

namespace kiloloop::test {

LiveBench::LiveBench(Site& site, Optics optics) : m_optics(std::move(optics)), m_furthest(m_optics.mirror.elements()) {
    if (m_optics.response.empty()) m_optics.response = randomValues(m_optics.sensor.elements() * m_furthest.size(), 7);
    for (Values* image : {&m_optics.light, &m_optics.bias}) image->resize(m_optics.sensor.elements());
    m_optics.aberration.resize(m_furthest.size());
    site.create("out", m_optics.mirror);
    m_thread =
        std::jthread{[this, &camera = site.create("in", m_optics.sensor, m_optics.type),
                      mirror = Stream{site.streams(), "out", Stream::Access::Look}](const std::stop_token& stop) {
            // It rests after each frame, however long that took, so that a busy machine leaves the reader time to
            // answer.
            for (; !stop.stop_requested(); std::this_thread::sleep_for(kSanitized ? 2ms : 300us)) {
                const std::scoped_lock lock{m_mutex};
                camera.publish<float>(expose(mirror));
            }
        }};
}

void LiveBench::change(const std::function<void(Optics&)>& edit) {
    const std::scoped_lock lock{m_mutex};
    edit(m_optics);
}

Values LiveBench::furthest() {
    const std::scoped_lock lock{m_mutex};
    return m_furthest;
}

Values LiveBench::expose(const Stream& mirror) {
    const Optics& optics = m_optics;
    const bool stalled = optics.stalledFrames > 0;
    m_optics.stalledFrames -= stalled ? 1 : 0;
    m_commands.push_front(stalled ? m_commands.front() : valuesOf(copyNewestFrame(mirror).image.decoded()));
    m_commands.resize(optics.impulse.size(), Values(m_furthest.size()));
    Values shape = optics.aberration;
    for (std::size_t cell = 0; cell < shape.size(); ++cell) {
        m_furthest[cell] = std::max(m_furthest[cell], std::abs(m_commands[0][cell]));
        for (std::size_t age = 0; age < m_commands.size(); ++age)
            shape[cell] += static_cast<float>(optics.impulse[age]) * m_commands[age][cell];
    }
    Values frame(optics.light.size());
    const auto pixels = static_cast<int>(frame.size());
    cblas_sgemv(CblasRowMajor, CblasTrans, static_cast<int>(shape.size()), pixels, 1, optics.response.data(), pixels,
                shape.data(), 1, 0, frame.data(), 1);
    for (std::size_t i = 0; i < frame.size(); ++i) {
        const float signal =
            optics.saturation < 1e9F ? optics.saturation * std::tanh(frame[i] / optics.saturation) : frame[i];
        frame[i] = std::min(optics.bias[i] + optics.brightness * (optics.light[i] + signal) +
                                optics.noise * randomNormal(m_draws++),
                            optics.fullWell);
    }
    if (optics.flicker != 0) frame[0] += optics.flicker * randomNormal(m_draws++);
    return frame;
}

} // namespace kiloloop::test
