#include "loop/loop.h"
#include "core/text.h"
#include "core/threads.h"
#include "loop/changes/image_taking.h"

namespace kiloloop {
namespace {

constexpr Duration kWatchPeriod = 20ms;
constexpr Duration kDeviceTimeout = 60ms;
constexpr Duration kReturnTimeout = 1s;

} // namespace

Loop::Loop(LoopContext context, const LoopSettings& settings)
    : m_shared{std::move(context), settings.wiring.name}, m_stages(settings.wiring.stages()),
      m_machine(m_shared, settings), m_owner("kl-owner", kWatchPeriod,
                                             [this] {
                                                 watch();
                                                 return !idle();
                                             }),
      m_worker("kl-worker", kWatchPeriod, [this] {
          m_supervisor.supervise();
          m_shared.reporter.catchUp(); // The owner cannot report a stalled frame while it waits for that frame's end.
          return !idle() || !this->settings().followed().empty();
      }) {
    requireTunable(settings.wiring.cores, settings.wiring.priority);
    m_worker.call([this] { m_supervisor.loadFirst(); });
}

Loop::~Loop() {
    stop();
}

void Loop::watch() {
    m_machine.watch();
    m_mirror.releaseIdleMirror();
    m_mirror.joinNewMirror();
    m_shared.reporter.catchUp();
}

bool Loop::idle() const {
    return !m_shared.loopSwitch->driving() && m_shared.reporter.quietFor() > WaitPlanner::kIdleAfter;
}

void Loop::tick() {
    // The frame thread looks at its input between two requests.
    betweenFrames([] {});
    betweenFrames([] {});
    m_owner.call([this] { watch(); });
    m_worker.call([this] { m_supervisor.supervise(); });
}

void Loop::start(Instant askedAt) {
    const bool waiting = m_owner.call([&] {
        if (m_stopAskedAt.load() >= askedAt || m_machine.attachment() != nullptr) return false;
        m_machine.start();
        return true;
    });
    if (waiting) m_worker.call([this] { m_supervisor.attachNow(); });
}

void Loop::stop() {
    m_stopAskedAt = Clock::now();
    requestOpen(OpenReason::Stopped);
    {
        const PeriodicThread deadline{"kl-stop", kDeviceTimeout, [this] { m_shared.abandoned = true; }};
        m_owner.call([this] { m_machine.stop(); });
    }
    // A worker that is busy does this by itself, afterwards.
    std::ignore = m_worker.callIfFree([this] { m_supervisor.releaseIdleDevices(); }, kWatchPeriod);
}

void Loop::submit(const std::function<Edit(const LoopSnapshot&)>& edit, bool mayOvertake) {
    const auto make = [&, askedAt = Clock::now()](const LoopSnapshot& now) {
        Edit made = edit(now);
        made.askedAt = askedAt;
        return made;
    };
    if (mayOvertake) {
        const LoopSnapshot now = m_machine.snapshot();
        Edit made = make(now);
        const Instant askedAt = made.askedAt;
        if (tune(std::move(made), now)) return;
        m_loadAskedAt = askedAt;
    }
    m_worker.call([&] {
        const LoopSnapshot now = m_machine.snapshot();
        m_supervisor.apply(make(now), now);
    });
}

bool Loop::tune(Edit edit, const LoopSnapshot& now) {
    if (!now.calibration || !edit.settings.differsOnlyInTuning(edit.base)) return false;
    try {
        for (const std::string& note : edit.settings.loadImages(m_shared.context.folder))
            m_shared.reporter.say(Severity::Info, note);
        return m_owner.call([&] { return m_machine.tune(edit); });
    } catch (const SetupError&) {
        // It may fit the newer frames of followed streams, which only the worker can read.
        if (now.running() || now.settings.followed().empty()) throw;
        return false;
    }
}

void Loop::change(const std::function<std::string(LoopSettings&)>& edit, bool forced, const KeyNames& keys) {
    submit([&](const LoopSnapshot& now) {
        Edit made{.base = now.settings,
                  .settings = now.settings,
                  .authority = forced ? Authority::Forced : Authority::Operator,
                  .forcedByOperator = forced,
                  .keys = keys};
        made.event = made.what = edit(made.settings);
        if (now.settings.tuning != Tuning::Off && made.settings.tuning == Tuning::Off)
            made.settings.dropLearnedFilters(keys);
        return made;
    });
}

std::string Loop::undo(const std::function<void(const LoopSettings&)>& validate, bool forced) {
    std::string done;
    // If a change was asked for after the last that has taken effect, it is that one that is meant.
    const std::shared_ptr<const UndoStep> last = m_machine.snapshot().undo;
    const bool mayOvertake = last && last->askedAt >= m_loadAskedAt.load();
    submit(
        [&](const LoopSnapshot& now) {
            if (!now.undo) throw SetupError{"There is nothing to undo."};
            const UndoStep& step = *now.undo;
            validate(step.settings);
            const bool free = forced || step.forcedInClosing == m_shared.loopSwitch->closings();
            done =
                (step.redoes ? "Undid the undo, and so made this change again: " : "Undid this change: ") + step.what;
            return Edit{now.settings, step.settings, free ? Authority::Forced : Authority::Operator, done, step.what,
                        !step.redoes, forced};
        },
        mayOvertake);
    return done;
}

void Loop::forgetUndo() {
    m_owner.call([this] { m_machine.forgetUndo(); });
}

void Loop::take(Role role, std::size_t frames, const std::string& input) {
    if (settings().sensors.empty()) throw SetupError{"A mirror has no sensor to take an image from."};
    ChangePolicy{m_shared}.requireOpenPath();
    const LoopSnapshot begun = m_machine.snapshot();
    if (!begun.running())
        throw SetupError{"The loop is not running, so it sees no frames.", "Start it, and its camera."};
    const auto stillAttached = [&] {
        const LoopSnapshot now = m_machine.snapshot();
        return now.running() && now.pipeline->ports == begun.pipeline->ports;
    };
    const auto offer = [&](std::span<Averager* const> averagers) {
        m_owner.call([&] {
            if (stillAttached()) m_machine.attachment()->average(averagers);
        });
    };

    ImageTaking taking{begun.calibration, role, frames, input};
    std::vector<std::shared_ptr<void>> copying = begun.pipeline->ports->wantPixels();
    offer(taking.averagers());
    taking.await([&] { return stillAttached() && !m_shared.loopSwitch->closed(); });
    offer({});
    copying.clear();
    begun.pipeline->ports->requireRanks();
    taking.requireDone();
    submit([&](const LoopSnapshot& now) {
        Edit made{now.settings, now.settings, Authority::Take};
        made.event = made.what = taking.putInto(made.settings, now.calibration.get());
        return made;
    });
}

void Loop::runJob(Instant askedAt, const std::function<void(const Calibration&, const Progress&)>& job) {
    requireMirror();
    // On the owner thread, so that it cannot cross with a `close`.
    const LoopSnapshot begun = m_owner.call([this] {
        LoopSnapshot now = m_machine.snapshot();
        if (!now.running())
            throw SetupError{fmt::format("The loop is {}, so nothing can be measured through it.", nameOf(now.state)),
                             status().detail};
        if (m_shared.loopSwitch->driving()) throw SetupError{"The loop is closed.", "Open it first."};
        if (m_hasJob.exchange(true))
            throw SetupError{"The loop is already being measured.", "Wait for that, or cancel it with 'open'."};
        m_mirror.releaseIdleMirror();
        return now;
    });
    const auto show = [this](std::optional<JobStatus> now) {
        m_shared.reporter.update([&](LoopStatus& status) { status.job = std::move(now); });
    };
    const std::shared_ptr<void> ending{nullptr, [&](void* /*nothing*/) {
                                           show({});
                                           m_hasJob = false;
                                       }};
    const Progress progress{
        [&](double fraction, std::string_view doing) { show(JobStatus{std::string{doing}, fraction}); },
        [&] { return m_shared.loopSwitch->openRequestedSince(askedAt); }};
    const std::vector<std::shared_ptr<void>> copying = begun.pipeline->ports->wantPixels();
    progress.report(0, "Looking at the sensor");
    try {
        job(*begun.calibration, progress);
    } catch (const Error&) {
        begun.pipeline->ports->requireRanks(); // Otherwise its camera would be blamed.
        throw;
    }
}

void Loop::requireMirror() const {
    if (sumsChannels())
        throw SetupError{"A mirror with channels is never opened or closed.",
                         "Stop it, or open the loops that write its channels."};
    if (!drivesMirror())
        throw SetupError{fmt::format("Only a control loop drives a mirror, and this is of kind {}.",
                                     nameOf(settings().wiring.kind))};
}

void Loop::awaitStillMirror() {
    const LoopSnapshot now = m_machine.snapshot();
    if (!now.running() || m_shared.loopSwitch->driving()) return;
    // If it is not still, the owner refuses to take it.
    try {
        const Stream mirror{m_shared.context.folder, now.settings.wiring.output, Stream::Access::Look};
        std::ignore = m_shared.otherWriters.awaitStillness(mirror, WriterWatch::Purpose::Driving);
    } catch (const SetupError&) { // NOLINT(bugprone-empty-catch): the owner finds that it has gone.
    }
}

void Loop::close(Instant askedAt, bool forced) {
    requireMirror();
    pollUntil([this] { return !m_shared.loopSwitch->returning(); }, kReturnTimeout);
    awaitStillMirror();
    m_owner.call([&] {
        if (m_hasJob) throw SetupError{"The loop is being measured.", "Wait for that, or cancel it with 'open'."};
        if (const Attachment* attachment = m_machine.attachment()) attachment->ports().requireRanks();
        m_mirror.close(askedAt, forced, m_supervisor.awaitsHalfOfBasis());
    });
}

void Loop::open() {
    requireMirror();
    requestOpen(OpenReason::Asked);
    m_shared.context.directory->openFollowers(m_shared.context.folder, *m_shared.loopSwitch);
    m_owner.call([this] { m_mirror.finishOpening(); });
    // A measurement puts the mirror back as soon as it is cancelled. If it takes longer, it is only computing.
    pollUntil([this] { return !m_hasJob; }, kReturnTimeout);
}

void Loop::zero() {
    requireMirror();
    awaitStillMirror();
    if (!m_owner.call([this] { return m_mirror.zero(); })) {
        const std::shared_ptr<const LiveOffset> lastOffset = m_owner.call([this] { return m_machine.lastOffset(); });
        zeroUnattached(m_shared.context.folder, m_machine.snapshot(), lastOffset.get());
    }
    m_shared.reporter.say(Severity::Info, "Zeroed the mirror.");
}

std::optional<CalibrationInForce> Loop::inForce() {
    return m_owner.call([this] { return m_machine.inForce(); });
}

void Loop::betweenFrames(const std::function<void()>& work) {
    m_owner.call([&] {
        if (const Attachment* attachment = m_machine.attachment()) return attachment->thread().betweenFrames(work);
        work();
    });
}

void Loop::sendStateTo(LoopObserver& observer) {
    if (const LoopSnapshot now = m_machine.snapshot(); now.running()) observer.ringsReady(now.settings);
    // On the owner thread, so that news of a change cannot overtake it.
    m_owner.call([&] {
        if (const std::optional<CalibrationInForce> now = m_machine.inForce()) observer.cameIntoForce(*now);
    });
}

void Loop::clearTimes() {
    betweenFrames([this] { m_shared.metrics.clearTimes(); });
}

} // namespace kiloloop
