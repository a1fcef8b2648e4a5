#include "loop/frame_path.h"

#include "core/threads.h"
#include "mvm/cpu/frame_kernels.h"

#include <algorithm>

namespace kiloloop {
namespace {

constexpr Duration kLongestWait = 10ms;

} // namespace

FramePath::FramePath(std::shared_ptr<Rig> rig, Meter& meter, LoopSwitch& loopSwitch)
    : m_rig(std::move(rig)), m_ports(m_rig->ports), m_output(m_ports->writer()), m_meter(meter), m_switch(loopSwitch),
      m_control(m_rig->calibration->control() ? std::make_unique<MirrorControl>(*m_rig, meter, loopSwitch) : nullptr),
      m_feed(m_ports->input, m_rig->calibration->spec.bands, meter, m_control ? &m_control->interlocks() : nullptr) {
    const Wiring wiring = m_rig->calibration->settings.wiring;
    m_rig->noteComingIntoForce();
    m_thread = std::jthread{[this](const std::stop_token& stop) { run(stop); }};
    // With a core for each of the pool's threads, this one has the first.
    const std::span<const int> cores = wiring.cores;
    tuneThread(m_thread, "kl-" + wiring.name,
               wiring.threads > 1 && cores.size() >= wiring.threads ? cores.first(1) : cores, wiring.priority);
    awaitFrameEnd(); // The devices are ready by then.
}

FramePath::~FramePath() {
    m_thread.request_stop();
    m_ports->input.interrupt();
}

std::optional<OpenReason> FramePath::halted() const noexcept {
    const OpenReason reason = m_halt.load();
    return reason != OpenReason::None ? std::optional{reason} : std::nullopt;
}

void FramePath::betweenFrames(const std::function<void()>& errand) {
    m_errandDeadline = Clock::now() + kLongestWait;
    m_errand = &errand;
    m_ports->input.interrupt();
    while (m_errand.load() != nullptr) std::this_thread::sleep_for(20us);
}

void FramePath::awaitFrameEnd() {
    betweenFrames([] {});
}

void FramePath::swapRig(std::shared_ptr<Rig> rig) {
    betweenFrames([&] {
        rig->offset.follow(m_rig->offset);
        if (m_control) m_control->carryOver(*m_rig, *rig);
        rig->noteComingIntoForce();
        m_rig.swap(rig); // The caller frees the old one.
        if (m_rig->pass != rig->pass) {
            rig->pass->leave();
            m_rig->pass->enter();
            m_feed.rewind();
        }
        m_rig->passOnTerms();
    });
}

MirrorControl::CloseResult FramePath::close(const CloseRequest& request) {
    MirrorControl::CloseResult result;
    betweenFrames([&] {
        if (!halted()) result = m_control->close(*m_rig, request);
    });
    return result;
}

void FramePath::zero() {
    betweenFrames([this] { m_control->zero(*m_rig); });
}

std::vector<float> FramePath::offset() {
    std::vector<float> values(m_rig->command.size());
    betweenFrames([&] {
        m_rig->offset.refresh();
        std::copy_n(m_rig->offset.values(), values.size(), values.begin());
    });
    return values;
}

void FramePath::average(Averager* averager) {
    betweenFrames([&] { m_averager = averager; });
}

void FramePath::clearTimes() {
    betweenFrames([this] { m_meter.clearTimes(); });
}

void FramePath::run(const std::stop_token& stop) noexcept {
    sharpenSleeps();
    m_rig->pass->enter();
    m_rig->passOnTerms();
    while (!stop.stop_requested()) {
        const std::function<void()>* errand = m_errand.load();
        // A frame in bands is finished first, unless the rest of it is slow to come.
        if (errand != nullptr && (!m_feed.midFrame() || Clock::now() > m_errandDeadline)) {
            (*errand)();
            m_errand = nullptr;
        }
        if (halted()) {
            std::this_thread::sleep_for(1ms);
        } else if (const std::optional<FrameFeed::Piece> piece = m_feed.next(kLongestWait)) {
            process(*piece);
            enter(Stage::Wait);
            m_waitingSince = Clock::now();
        } else {
            idle();
        }
    }
    m_switch.endReturn();
    m_rig->pass->leave();
}

void FramePath::idle() noexcept {
    if (m_ports->input.disturbed()) halt(OpenReason::InputChanged);
    if (m_ports->input.postsWithoutCounting()) m_meter[Mishap::Uncounted].set(1); // One warning is enough.
    const std::optional<Light> light = m_rig->light.pollUpstream();
    if (m_control && !halted()) m_control->idle(*m_rig, light);
    m_rig->pass->tend();
}

void FramePath::halt(OpenReason reason) noexcept {
    m_switch.open(reason);
    m_switch.endReturn();
    m_halt = reason;
}

void FramePath::process(FrameFeed::Piece piece) noexcept {
    Moments moments{.arrived = Clock::now()};
    if (m_ports->input.disturbed()) return halt(OpenReason::InputChanged);
    Rig& rig = *m_rig;
    Pass& pass = *rig.pass;
    const Stream& input = m_ports->input.stream();
    const bool last = !m_feed.midFrame();
    enter(Stage::Read);
    const FrameOrigin origin{piece.place.number,
                             last ? std::optional{m_feed.acquisitionOf(piece.place)} : std::nullopt};
    const Arrival arrival{piece.place.slice, piece.band, last ? rig.flux.value() : 1};
    if (m_averager != nullptr) m_averager->read(m_ports->source, arrival);

    enter(Stage::Calibrate);
    moments.submitted = Clock::now();
    pass.submit(arrival);
    enter(Stage::ToDevice);
    if (last) workMeanwhile(arrival, moments);
    pass.awaitInput();
    const bool whole = input.intact(piece.place) && !m_ports->input.disturbed();
    enter(Stage::Multiply);
    if (!pass.complete()) {
        m_fault = pass.fault();
        return halt(OpenReason::DeviceFault);
    }
    moments.computed = Clock::now();

    enter(Stage::Publish);
    if (!whole) m_feed.reject(Mishap::Torn);
    if (whole && last) {
        deliver(origin, moments);
        if (m_averager != nullptr) m_averager->add(arrival, pass.result());
    }
    if (last) pass.tend();
}

void FramePath::workMeanwhile(const Arrival& arrival, Moments& moments) noexcept {
    Rig& rig = *m_rig;
    if (!rig.offset.refresh()) m_meter[Mishap::BadOffset].add();
    m_meter.cadence.noteArrival(moments.arrived);
    const Instant begun = Clock::now();
    const std::optional<Light> light = rig.light.measure(*rig.pass, arrival);
    if (light) moments.measuringLight = Clock::now() - begun;
    if (m_control) m_control->prepare(rig, arrival, light);
    m_output.prepare();
}

void FramePath::deliver(const FrameOrigin& origin, Moments& moments) noexcept {
    Rig& rig = *m_rig;
    if (m_output.stream().disturbed()) return halt(OpenReason::OutputChanged);
    if (!m_control && m_output.intruded()) return halt(OpenReason::SecondWriter);
    if (const std::optional<Mishap> mishap = m_control ? m_control->command(rig, origin) : publish(origin))
        return m_feed.reject(*mishap);
    moments.published = Clock::now();
    m_meter.frames.add();

    if (m_control) m_control->finishFrame(rig, origin);
    if (!m_control) rig.telemetry.append(Ring::Out, rig.command, origin);
    if (const std::span<const float> offset = rig.offset.takeChange(); !offset.empty())
        rig.telemetry.append(Ring::Offset, offset, origin);
    account(origin, moments);
}

std::optional<Mishap> FramePath::publish(const FrameOrigin& origin) noexcept {
    Rig& rig = *m_rig;
    if (gate(rig.pass->result().values.data(), rig.offset.values(), rig.calibration->stroke, rig.command).notFinite !=
        0) {
        rig.light.reportUnusable();
        return Mishap::NotFinite;
    }
    m_output.publish<float>(rig.command, origin);
    return {};
}

void FramePath::account(const FrameOrigin& origin, const Moments& moments) noexcept {
    FrameTiming timing{.number = origin.inputNumber, .devices = m_rig->pass->deviceTimes()};
    const DeviceTimes slowest = std::ranges::max(timing.devices, {}, &DeviceTimes::total);
    Duration left = moments.computed - moments.submitted;
    const auto take = [&](Duration wanted) {
        const Duration taken = std::min(wanted, left);
        left -= taken;
        return taken;
    };
    const bool onHost = slowest.toDevice == 0ns; // Otherwise the light is measured while the device works.
    timing[Stage::Wait] = moments.arrived - m_waitingSince;
    timing[Stage::Read] = moments.submitted - moments.arrived;
    timing[Stage::Calibrate] = take(m_rig->pass->calibrateTime() + (onHost ? moments.measuringLight : 0ns));
    timing[Stage::ToDevice] = take(slowest.toDevice);
    timing[Stage::Multiply] = take(slowest.multiply);
    timing[Stage::FromDevice] = left;
    timing[Stage::Publish] = moments.published - moments.computed;
    m_meter.add(timing);
    m_rig->telemetry.append(timing, origin);
}

} // namespace kiloloop
