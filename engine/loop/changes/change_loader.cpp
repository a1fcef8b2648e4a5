#include "loop/changes/change_loader.h"
#include "core/text.h"
#include "loop/building/stream_checks.h"

namespace kiloloop {

void ChangeLoader::loadFirst() {
    const LoopSettings given = m_machine.settings();
    LoadedEdit loaded{{given, given, Authority::Attaching}};
    LoopSettings& settings = loaded.edit.settings;
    const InputFormats inputs = lookAtInputs(m_loop.context.folder, settings.wiring);
    try {
        readImages(settings);
        loaded.calibration = std::make_shared<const Calibration>(settings, inputs, nullptr);
        checkExistingStreams(m_loop.context.folder, *loaded.calibration);
    } catch (const NotReady&) {
        loaded.calibration = nullptr;
        checkWhatIsThere(settings, inputs);
    }
    commit(loaded);
}

void ChangeLoader::apply(const Edit& edit, const LoopSnapshot& now) {
    if (now.running() || !edit.byOperator()) return load(edit, now);
    loadWhileIdle(edit, now);
}

void ChangeLoader::load(const Edit& edit, const LoopSnapshot& now) {
    LoadedEdit loaded{edit};
    LoopSettings& settings = loaded.edit.settings;
    settings.requireRunnable();
    const Ports* ports = now.pipeline ? now.pipeline->ports.get() : nullptr;
    const InputFormats inputs = ports != nullptr ? now.calibration->inputs : idleInputs(settings.wiring, now);
    try {
        readImages(settings);
        loaded.calibration = std::make_shared<const Calibration>(settings, inputs, now.calibration.get());
    } catch (const NotReady&) {
        // A loop that is not running can wait for that stream, as it would at its start.
        if (ports != nullptr) throw;
        checkWhatIsThere(settings, inputs);
        return commit(loaded);
    }
    if (ports != nullptr) requireFittingOutput(ports->output->stream(), loaded.calibration->output.shape);
    // Before uploading, so that a refusal disturbs neither a device nor the rings.
    if (now.calibration && m_policy.applies(edit.authority))
        loaded.gainFactors = m_policy.judge(*now.calibration, *loaded.calibration, edit.authority);
    if (ports != nullptr) {
        loaded.pipeline = m_builder.rebuild(*loaded.calibration, *now.pipeline);
        tellOfRings(settings);
    }
    commit(loaded);
}

void ChangeLoader::loadWhileIdle(const Edit& edit, const LoopSnapshot& now) {
    // A camera, its dark and its matrix are cropped one after another, so a frame that was refused may fit now.
    Edit refreshed = edit;
    for (const ImageKey key : m_watcher.look(now.settings).untaken) {
        if (refreshed.settings.isFollowed(key)) refreshed.settings[key].image = nullptr;
    }
    for (const Edit& attempt : {refreshed, edit}) {
        try {
            return load(attempt, now);
        } catch (const UnsafeChange&) {
            throw;
        } catch (const SetupError&) {
            if (edit.settings.followed().empty() || !now.started() || edit.settings.wiring != now.settings.wiring)
                throw;
        }
    }
    // Or the frame that fits has yet to come. A loop that is waiting anyway can wait for that too.
    LoadedEdit loaded{edit};
    LoopSettings& settings = loaded.edit.settings;
    settings.requireRunnable();
    settings.loadImages(m_loop.context.folder);
    for (const ImageKey key : settings.followed()) settings[key].image = nullptr;
    checkWhatIsThere(settings, idleInputs(settings.wiring, now));
    commit(loaded);
}

void ChangeLoader::attach(std::uint64_t run) {
    const Wiring wiring = m_machine.settings().wiring;
    std::vector<Stream> streams;
    // A mirror creates the channels that are missing, where a sensor's loop must wait for its camera.
    const bool createsInputs = wiring.stages().sumsChannels();
    InputFormats inputs = createsInputs ? lookAtInputs(m_loop.context.folder, wiring) : InputFormats{};
    for (std::size_t i = 0; i < wiring.inputs.size() && !createsInputs; ++i) {
        const std::string& name = wiring.inputs[i];
        inputs.emplace_back(
            wiring.rankOf(i) == 0
                ? InputFormat::of(streams.emplace_back(m_loop.context.folder, name, Stream::Access::Look), wiring.bands)
                : m_loop.context.ranks->at(wiring.rankOf(i))
                      .call<InputFormat>(rank_protocol::Request::Look, name, m_loop.abandoned));
    }
    LoadedEdit loaded = calibrateFor(inputs);
    requireStartable(*loaded.calibration);
    loaded.pipeline = m_builder.attach(*loaded.calibration, streams);
    m_builder.keep(loaded.pipeline);
    tellOfRings(loaded.edit.settings);
    m_owner.call([&] { m_machine.attach(run, loaded); });
}

LoadedEdit ChangeLoader::calibrateFor(const InputFormats& inputs) {
    const LoopSnapshot now = m_machine.snapshot();
    const auto calibrateWith = [&](std::span<const ImageKey> newFrames) {
        LoadedEdit loaded{{now.settings, now.settings, Authority::Attaching}};
        for (const ImageKey key : newFrames) loaded.edit.settings[key].image = nullptr;
        readImages(loaded.edit.settings);
        loaded.calibration = std::make_shared<const Calibration>(loaded.edit.settings, inputs, now.calibration.get());
        commit(loaded);
        loaded.edit.base = loaded.edit.settings;
        return loaded;
    };
    const std::vector<ImageKey> untaken = m_watcher.look(now.settings).untaken;
    try {
        return calibrateWith(untaken);
    } catch (const SetupError&) {
        // A frame that is refused must not keep the loop from going on with the images that it had.
        if (untaken.empty()) throw;
        return calibrateWith({});
    }
}

void ChangeLoader::commit(LoadedEdit& loaded) {
    const std::shared_ptr<const Calibration> before = m_machine.calibration();
    while (!m_owner.call([&] { return m_machine.commit(loaded); }))
        loaded.gainFactors = m_policy.judge(*m_machine.calibration(), *loaded.calibration, loaded.edit.authority);
    if (loaded.pipeline) m_builder.keep(loaded.pipeline);
    if (!loaded.calibration) return;
    m_watcher.markTaken(std::exchange(m_justRead, {}));
    tellOfRounding(*loaded.calibration, before.get());
}

void ChangeLoader::readImages(LoopSettings& settings) {
    for (const auto& [sensor, rank] : settings.wiring.ranks) m_loop.context.ranks->at(rank);
    std::vector<ImageKey> unread = m_watcher.beginWatching(settings);
    for (const std::string& note : settings.loadImages(m_loop.context.folder))
        m_loop.reporter.say(Severity::Info, note);
    m_justRead = std::move(unread);
}

// The input's format, but only if it suits the calibration in force. A loop that is waiting because its camera has
// another size must accept the changes that will make it fit, one at a time.
InputFormats ChangeLoader::idleInputs(const Wiring& wiring, const LoopSnapshot& now) const {
    if (wiring.stages().sumsChannels()) return lookAtInputs(m_loop.context.folder, wiring);
    InputFormats inputs(wiring.inputs.size());
    if (!now.calibration || wiring != now.settings.wiring) return inputs;
    try {
        inputs = lookAtInputs(m_loop.context.folder, wiring);
    } catch (const SetupError&) {
        return inputs;
    }
    for (std::size_t i = 0; i < now.calibration->sensors.size(); ++i) {
        const Shape& inForce = now.calibration->sensors[i]->shape;
        std::optional<InputFormat>& input = inputs[i];
        if (input && !input->shape.fits(inForce) && !(input->slice && input->slice->fits(inForce))) input.reset();
    }
    return inputs;
}

void ChangeLoader::checkWhatIsThere(const LoopSettings& settings, const InputFormats& inputs) const {
    const auto missing = [&](ImageKey key) { return settings[key] && !settings[key].image; };
    // Of several sensors, the shape of one whose camera is missing may be unknown.
    if (missing(Role::Matrix) || settings.awaitsMatrix() ||
        (settings.sensors.size() > 1 &&
         !std::ranges::all_of(inputs, [](const auto& input) { return input.has_value(); })))
        return;
    if (!missing(Role::Modes)) return checkExistingStreams(m_loop.context.folder, {settings, inputs, nullptr});
    LoopSettings withoutOutput = settings;
    withoutOutput[Role::Offset] = withoutOutput[Role::Stroke] = withoutOutput[Role::SetpointShape] = {};
    const Calibration checked{withoutOutput, inputs, nullptr};
}

void ChangeLoader::tellOfRounding(const Calibration& calibration, const Calibration* before) const {
    for (const auto& [key, matrix, replaced] :
         {std::tuple{Role::Matrix, calibration.matrix, before != nullptr ? before->matrix : nullptr},
          {Role::Modes, calibration.modes(), before != nullptr ? before->modes() : nullptr}}) {
        if (!matrix || matrix == replaced || matrix->precision() != Precision::F16) continue;
        m_loop.reporter.say(Severity::Info, fmt::format("In f16, {} has a relative error of {:.1e}.",
                                                        calibration.settings.describe(key), matrix->roundingError()));
    }
}

void ChangeLoader::tellOfRings(const LoopSettings& settings) const {
    for (const auto& observer : m_loop.context.directory->observersOf(m_loop.context.folder, m_loop.name))
        observer->ringsReady(settings);
}

} // namespace kiloloop
