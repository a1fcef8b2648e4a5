#include "loop/state_machine.h"
#include "core/text.h"
#include "loop/building/claims.h"
#include "loop/building/header_checks.h"
#include "loop/building/pipeline_builder.h"

namespace kiloloop {

LoopStateMachine::LoopStateMachine(LoopShared& loop, LoopSettings settings)
    : m_loop(loop), m_now{.settings = std::move(settings)} {
    m_now.settings.requireRunnable();
    registerLoop(m_now.settings, nullptr);
}

LoopStateMachine::~LoopStateMachine() {
    m_loop.context.directory->remove(*m_loop.loopSwitch);
}

LoopSnapshot LoopStateMachine::snapshot() const {
    const std::scoped_lock lock{m_mutex};
    return m_now;
}

LoopSettings LoopStateMachine::settings() const {
    const std::scoped_lock lock{m_mutex};
    return m_now.settings;
}

std::shared_ptr<const Calibration> LoopStateMachine::calibration() const {
    const std::scoped_lock lock{m_mutex};
    return m_now.calibration;
}

void LoopStateMachine::publish(const std::function<void(LoopSnapshot&)>& change) {
    LoopSnapshot next = m_now;
    change(next);
    const std::scoped_lock lock{m_mutex}; // Released before the old one is freed, which can be slow.
    std::swap(m_now, next);
}

void LoopStateMachine::enter(LoopState state, const std::string& detail) {
    publish([&](LoopSnapshot& now) {
        now.state = state;
        now.pipeline = m_attachment ? m_attachment->thread().pipeline() : nullptr;
    });
    m_loop.reporter.setState(state, detail);
}

void LoopStateMachine::start() {
    if (m_now.started()) return;
    publish([](LoopSnapshot& now) {
        now.state = LoopState::Waiting;
        ++now.run;
    });
    // With no event: the one that matters comes with the outcome.
    m_loop.reporter.update([](LoopStatus& status) {
        status.state = LoopState::Waiting;
        status.detail = "Starting.";
    });
}

void LoopStateMachine::stop() {
    detach(OpenReason::Stopped);
    m_loop.reporter.catchUp();
    if (m_now.state != LoopState::Stopped) enter(LoopState::Stopped, "Stopped as asked.");
}

void LoopStateMachine::attach(std::uint64_t run, LoadedEdit& loaded) {
    if (m_now.state != LoopState::Waiting || m_now.run != run) return;
    takeNewerTuning(loaded);
    const Wiring wiring = m_now.settings.wiring;
    m_loop.reporter.noteInputs(wiring);
    if (m_lastOffset) loaded.pipeline->offset.follow(*m_lastOffset);
    m_attachment = std::make_unique<Attachment>(loaded.pipeline, wiring, m_loop);
    enter(LoopState::Running, fmt::format("From \"{}\" to \"{}\".", fmt::join(wiring.inputs, "\", \""), wiring.output));
    tellObservers();
}

void LoopStateMachine::noteFailedAttempt(std::uint64_t run, LoopState next, const std::string& why) {
    if (m_now.state == LoopState::Waiting && m_now.run == run) enter(next, why);
}

void LoopStateMachine::detach(OpenReason reason, std::optional<std::size_t> sensor) {
    m_loop.loopSwitch->open(reason, sensor);
    if (!m_attachment) return;
    m_attachment.reset();
    m_lastOffset = std::make_shared<const LiveOffset>(m_now.pipeline->offset);
}

void LoopStateMachine::watch() {
    watchOutput();
    if (!m_attachment) return;
    const std::optional<OpenReason> trouble = m_attachment->trouble();
    if (!trouble) return m_attachment->maintain();

    const std::optional<std::size_t> changed = m_attachment->changedInput();
    const std::string output = m_attachment->troubledOutput().stream().name();
    const std::string fault = m_attachment->fault();
    if (trouble == OpenReason::SecondWriter) m_loop.otherWriters.noteCollision(m_attachment->ports().output->stream());
    detach(*trouble, changed);
    if (trouble == OpenReason::DeviceFault) {
        enter(LoopState::Failed, fmt::format("A device failed: {}. Start the loop again; after a CUDA error, the "
                                             "engine must be restarted to use that GPU.",
                                             fault));
    } else if (trouble == OpenReason::SecondWriter) {
        enter(LoopState::Waiting, fmt::format("Another program wrote to stream \"{}\".", output));
    } else {
        enter(LoopState::Waiting,
              fmt::format("Stream {} was removed, truncated or made anew.",
                          trouble == OpenReason::InputChanged ? m_now.settings.wiring.describeInput(changed.value_or(0))
                                                              : '"' + output + '"'));
    }
}

void LoopStateMachine::watchOutput() {
    if (!m_now.started()) return m_watchedOutput.reset();
    const std::string& name = m_now.settings.wiring.output;
    try {
        if (m_watchedOutput && (m_watchedOutput->name() != name || m_watchedOutput->stale())) m_watchedOutput.reset();
        if (!m_watchedOutput && m_loop.context.folder.has(name))
            m_watchedOutput.emplace(m_loop.context.folder, name, Stream::Access::Look);
        if (m_watchedOutput) m_loop.otherWriters.look(*m_watchedOutput);
    } catch (const SetupError&) { // NOLINT(bugprone-empty-catch): attaching reports a damaged output.
    }
}

bool LoopStateMachine::tune(const Edit& edit) {
    if (!m_now.calibration) return false;
    LoadedEdit loaded{edit};
    LoopSettings& settings = loaded.edit.settings = m_now.settings;
    settings.takeTuning(edit.base, edit.settings, edit.keys);
    settings.requireRunnable();
    loaded.calibration =
        std::make_shared<const Calibration>(settings, m_now.calibration->inputs, m_now.calibration.get());
    if (m_policy.applies(edit.authority)) m_policy.judge(*m_now.calibration, *loaded.calibration, edit.authority);
    if (m_now.pipeline) loaded.pipeline = retune(*m_now.pipeline, *loaded.calibration, m_loop.context.style);
    install(loaded);
    return true;
}

bool LoopStateMachine::takeNewerTuning(LoadedEdit& loaded) const {
    Edit& edit = loaded.edit;
    KeyNames askedLater;
    for (const auto& [key, askedAt] : m_keysAskedAt) {
        if (edit.byOperator() && askedAt > edit.askedAt) askedLater.insert(key);
    }
    if (!edit.settings.takeTuning(std::exchange(edit.base, m_now.settings), m_now.settings, askedLater)) return false;
    if (!loaded.calibration) return true;
    loaded.calibration =
        std::make_shared<const Calibration>(edit.settings, loaded.calibration->inputs, loaded.calibration.get());
    if (loaded.pipeline) loaded.pipeline = retune(*loaded.pipeline, *loaded.calibration, m_loop.context.style);
    return true;
}

bool LoopStateMachine::commit(LoadedEdit& loaded) {
    const Edit& edit = loaded.edit;
    if (m_now.started() && edit.settings.wiring != m_now.settings.wiring)
        throw SetupError{"That change needs a restart of the loop.", "Stop the loop first."};
    const bool judged = loaded.calibration && m_now.calibration && m_policy.applies(edit.authority);
    const bool retuned = takeNewerTuning(loaded);
    if (judged && !loaded.gainFactors) return false;
    if (judged && retuned) m_policy.judge(*m_now.calibration, *loaded.calibration, edit.authority, loaded.gainFactors);
    install(loaded);
    return true;
}

void LoopStateMachine::install(const LoadedEdit& loaded) {
    const Edit& edit = loaded.edit;
    registerLoop(edit.settings, loaded.calibration.get());
    if (m_attachment) m_attachment->swapPipeline(loaded.pipeline);
    for (const std::string& key : edit.keys) m_keysAskedAt[key] = std::max(m_keysAskedAt[key], edit.askedAt);
    const LoopSnapshot before = m_now;
    publish([&](LoopSnapshot& now) {
        now.settings = edit.settings;
        now.calibration = loaded.calibration;
        now.pipeline = m_attachment ? loaded.pipeline : nullptr;
        now.undo = undoAfter(edit);
    });
    m_loop.reporter.update([&](LoopStatus& status) {
        if (loaded.calibration)
            status.coefficients = edit.settings.awaitsMatrix() ? 0 : loaded.calibration->modeCount();
        status.canUndo = m_now.undo != nullptr;
        ++status.generation;
        status.unsaved = status.unsaved || edit.byOperator();
    });
    tellObservers();
    tellOfChange(before, edit);
}

std::shared_ptr<const UndoStep> LoopStateMachine::undoAfter(const Edit& edit) const {
    if (edit.byOperator() && m_now.undo && m_now.undo->askedAt > edit.askedAt) {
        // The tuning that overtook this edit is still the operator's last change.
        UndoStep step = *m_now.undo;
        step.settings = edit.settings;
        step.settings.takeTuning(m_now.settings, m_now.undo->settings);
        return std::make_shared<const UndoStep>(std::move(step));
    }
    if (edit.byOperator()) {
        const bool overrode = edit.forcedByOperator && m_loop.loopSwitch->closed();
        return std::make_shared<const UndoStep>(
            UndoStep{m_now.settings, edit.what, edit.undoRedoes,
                     overrode ? std::optional{m_loop.loopSwitch->closings()} : std::nullopt, edit.askedAt});
    }
    if (!m_now.undo || edit.authority == Authority::Attaching) return m_now.undo;
    // `undo` takes back the operator's change, and not a stream's new frames.
    UndoStep step = *m_now.undo;
    for (const ImageKey key : edit.settings.followed()) {
        const ImageSource& source = edit.settings[key];
        if (source.image != m_now.settings[key].image && step.settings[key].text() == source.text())
            step.settings[key] = source;
    }
    return std::make_shared<const UndoStep>(std::move(step));
}

void LoopStateMachine::tellOfChange(const LoopSnapshot& before, const Edit& edit) const {
    const LoopReporter& reporter = m_loop.reporter;
    const LoopSettings& settings = m_now.settings;
    for (const ImageKey key : before.settings.followed()) {
        if (settings[key].kind == ImageSource::Kind::Taken)
            reporter.say(Severity::Warning, fmt::format("{} is no longer followed.", before.settings.describe(key)));
    }
    if (m_loop.loopSwitch->closed() &&
        (before.settings.delay != settings.delay || before.settings.maxGain != settings.maxGain)) {
        if (const std::string doubt = doubtOnClosing(*m_now.calibration); !doubt.empty())
            reporter.say(Severity::Warning, doubt);
    }
    if (const std::string mismatch = mismatchOfReferences(settings); !mismatch.empty() && edit.byOperator())
        reporter.say(Severity::Warning, mismatch);
    if (!edit.event.empty()) reporter.say(Severity::Info, edit.event);
}

void LoopStateMachine::noteRefusedFrame(ImageKey key) {
    publish([&](LoopSnapshot& now) { now.settings[key].newerFrameRefused = now.settings[key].image != nullptr; });
}

void LoopStateMachine::forgetUndo() {
    publish([](LoopSnapshot& now) { now.undo = nullptr; });
    m_loop.reporter.update([](LoopStatus& status) { status.canUndo = false; });
}

void LoopStateMachine::registerLoop(const LoopSettings& settings, const Calibration* calibration) {
    const std::vector<ClaimedStroke> claims = claimsOf(settings, calibration);
    if (!std::ranges::equal(m_claims, claims, {}, &StrokeClaim::claimed)) {
        std::list<StrokeClaim> made; // Before the old ones end, so that the streams are never unclaimed.
        for (const ClaimedStroke& claim : claims) made.emplace_back(m_loop.context.folder, claim);
        m_claims.swap(made);
    }
    m_loop.context.directory->enter(m_loop.loopSwitch, m_loop.combinerAccess, settings);
}

std::optional<CalibrationInForce> LoopStateMachine::inForce() const {
    if (!m_attachment) return {};
    return CalibrationInForce{m_now.calibration, m_attachment->liveFrames(), m_now.pipeline->firstFrame,
                              m_now.pipeline->inForceSince, m_attachment->learnedFilters()};
}

void LoopStateMachine::tellObservers() const {
    const auto observers = m_loop.context.directory->observersOf(m_loop.context.folder, m_loop.name);
    if (const std::optional<CalibrationInForce> news = observers.empty() ? std::nullopt : inForce()) {
        for (const auto& observer : observers) observer->cameIntoForce(*news);
    }
}

} // namespace kiloloop
