#include "service/engine.h"

#include "config/loop_keys.h"
#include "config/simulator_keys.h"
#include "core/error.h"
#include "core/text.h"
#include "service/demo.h"
#include "service/loop_recording.h"
#include "service/wiring_check.h"

#include <cblas.h>

#include <algorithm>

namespace kiloloop {
namespace {

constexpr const char* kSource = "engine";
constexpr std::string_view kSimulatorName = "simulator";

std::optional<SimulatorSettings> settingsOf(const std::shared_ptr<Simulator>& simulator) {
    return simulator ? std::optional{simulator->settings()} : std::nullopt;
}

std::vector<LoopSettings> settingsOf(std::span<const Engine::Member> members, const std::string& except = {}) {
    std::vector<LoopSettings> all;
    for (const Engine::Member& member : members) {
        if (member.loop->name() != except) all.push_back(member.loop->settings());
    }
    return all;
}

std::vector<CameraSettings> settingsOf(const std::vector<std::shared_ptr<Camera>>& cameras,
                                       std::vector<CameraSettings> more = {}) {
    for (const std::shared_ptr<Camera>& camera : cameras) more.push_back(camera->settings());
    return more;
}

bool hasLoop(const Engine::Snapshot& engine, const std::string& name) {
    return std::ranges::any_of(engine.members,
                               [&](const Engine::Member& member) { return member.loop->name() == name; });
}

void prefixErrorsWithLoop(const std::string& loop, const std::function<void()>& work) {
    try {
        work();
    } catch (const SetupError& mistake) {
        throw SetupError{fmt::format("Loop \"{}\": {}", loop, mistake.what())};
    }
}

/// One loop's output may be another's input, in any order, so those that wait are tried again while that helps.
/// Mirrors come first, since they create the channels that the others write.
void startTogether(std::vector<std::shared_ptr<Loop>> loops) {
    std::ranges::stable_partition(loops, &Loop::sumsChannels);
    for (std::size_t started = 1; started != 0;) {
        for (const std::shared_ptr<Loop>& loop : loops) prefixErrorsWithLoop(loop->name(), [&] { loop->start(); });
        started = std::erase_if(loops, [](const auto& loop) { return loop->status().state == LoopState::Running; });
    }
}

} // namespace

Engine::Engine(StreamFolder folder, EventLog::Listener listener, std::shared_ptr<Transport> transport)
    : m_home(std::move(folder)), m_events(std::move(listener)),
      m_ranks(std::make_shared<Ranks>(std::move(transport), m_events)), m_state{m_home} {
    requireKnownSemaphores();
    openblas_set_num_threads(1); // Its threads would spin on the loops' cores.
}

Engine::~Engine() {
    m_demo = {};
    stopAll();
}

Engine::Snapshot Engine::snapshot() const {
    const std::scoped_lock lock{m_mutex};
    return m_state;
}

std::shared_ptr<Loop> Engine::loop(const std::string& name) const {
    std::vector<std::string> names;
    for (const Member& member : snapshot().members) {
        if (member.loop->name() == name) return member.loop;
        names.push_back(member.loop->name());
    }
    throw SetupError{fmt::format("There is no loop \"{}\".", printable(name.substr(0, 200))),
                     names.empty() ? "The engine has none."
                                   : fmt::format("The engine has {}.", fmt::join(names, ", "))};
}

void Engine::add(const Configuration& configuration) {
    const std::scoped_lock rearranging{m_rearranging};
    addLocked(configuration);
}

void Engine::addLocked(const Configuration& configuration) {
    const Snapshot before = snapshot();
    if (configuration.simulator && before.simulator)
        throw SetupError{"The engine already runs a simulator.", "Leave [simulator] out."};
    std::vector<LoopSettings> all = settingsOf(before.members);
    for (const Configuration::Entry& entry : configuration.loops) all.push_back(entry.settings);
    if (all.size() > Configuration::kMaxLoops)
        throw SetupError{fmt::format("That is past the limit of {} loops.", Configuration::kMaxLoops)};
    requireSoundWiring(before.folder, all,
                       configuration.simulator ? configuration.simulator : settingsOf(before.simulator),
                       settingsOf(before.cameras, configuration.cameras));

    for (const Configuration::Entry& entry : configuration.loops)
        prefixErrorsWithLoop(entry.settings.wiring.name, [&] { requireLeader(all, entry.settings); });

    std::shared_ptr<Simulator> simulator = before.simulator;
    if (configuration.simulator)
        simulator =
            std::make_shared<Simulator>(before.folder, configuration.simulatorStyle.value_or(configuration.style),
                                        *configuration.simulator, m_events);
    std::vector<std::shared_ptr<Camera>> cameras = before.cameras;
    for (const CameraSettings& camera : configuration.cameras)
        cameras.push_back(std::make_shared<Camera>(before.folder, configuration.style, camera, m_events));
    std::vector<std::shared_ptr<Loop>> loops;
    for (const Configuration::Entry& entry : configuration.loops) {
        prefixErrorsWithLoop(entry.settings.wiring.name, [&] {
            loops.push_back(std::make_shared<Loop>(
                LoopContext{before.folder, entry.style.value_or(configuration.style), m_events, m_directory, m_ranks},
                entry.settings));
        });
    }
    startTogether(loops);
    for (std::size_t i = 0; i < loops.size(); ++i) {
        if (configuration.loops[i].closed) prefixErrorsWithLoop(loops[i]->name(), [&] { loops[i]->close(); });
    }
    const std::scoped_lock lock{m_mutex};
    if (m_state.members.empty()) m_state.style = configuration.style;
    m_state.simulator = simulator;
    m_state.cameras = cameras;
    for (const std::shared_ptr<Loop>& loop : loops) m_state.members.push_back({loop, nullptr});
}

void Engine::open(const Configuration& configuration) {
    const std::scoped_lock rearranging{m_rearranging};
    endDemoLocked();
    std::vector<Member> replaced;
    std::unique_lock lock{m_mutex};
    const auto givesWay = [&](const Member& member) {
        const LoopState state = member.loop->status().state;
        return (state == LoopState::Stopped || state == LoopState::Failed) &&
               std::ranges::any_of(configuration.loops, [&](const auto& entry) {
                   return entry.settings.wiring.name == member.loop->name();
               });
    };
    std::ranges::copy_if(m_state.members, std::back_inserter(replaced), givesWay);
    std::erase_if(m_state.members, givesWay);
    Configuration adding = configuration;
    if (m_state.simulator && adding.simulator && adding.simulator->streams() == m_state.simulator->settings().streams())
        adding.simulator.reset();
    for (const std::shared_ptr<Camera>& camera : m_state.cameras) std::erase(adding.cameras, camera->settings());
    lock.unlock();
    try {
        addLocked(adding);
    } catch (...) {
        lock.lock();
        std::ranges::copy(replaced, std::back_inserter(m_state.members));
        throw;
    }
}

void Engine::remove(const std::string& name) {
    const Snapshot now = snapshot();
    const auto camera = std::ranges::find(now.cameras, name, [](const auto& each) { return each->settings().stream; });
    if (camera != now.cameras.end() && !hasLoop(now, name)) {
        const std::scoped_lock rearranging{m_rearranging, m_mutex};
        std::erase(m_state.cameras, *camera);
        return m_events.add(Severity::Info, kSource, fmt::format("Removed the camera of stream \"{}\".", name));
    }
    loop(name)->stop(); // At once, whatever is being added.
    const std::scoped_lock rearranging{m_rearranging};
    removeLocked(name);
}

void Engine::removeLocked(const std::string& name) {
    const Snapshot before = snapshot(); // Keeps the loop until the lock is released: its end may be slow.
    loop(name)->stop();
    // Here, since a feeder's thread might otherwise be the last to hold the recording, and wait for its own frame.
    for (const Member& member : before.members) {
        if (member.recorder && member.loop->name() == name) member.recorder->finish();
    }
    const std::scoped_lock lock{m_mutex};
    std::erase_if(m_state.members, [&](const Member& member) { return member.loop->name() == name; });
    m_events.add(Severity::Info, kSource, fmt::format("Removed loop \"{}\".", name));
}

void Engine::set(const std::string& name, const Json& values, const Path& base, bool forced) {
    if (values.empty()) throw SetupError{"There is nothing to set.", "Give KEY=VALUE."};
    if (const Snapshot now = snapshot(); now.simulator && name == kSimulatorName && !hasLoop(now, name)) {
        now.simulator->changeWeather([&](Weather& weather) {
            for (const auto& [key, value] : values.items()) setWeatherKey(weather, key, {key, value, base});
        });
        return m_events.add(Severity::Info, name, fmt::format("Set {}.", compactJson(values)));
    }
    const std::shared_ptr<Loop> target = loop(name);
    KeyNames keys;
    for (const auto& item : values.items()) keys.insert(item.key());
    target->change(
        [&](LoopSettings& settings) {
            const LoopState state = target->status().state;
            std::vector<std::string> changes;
            for (const auto& [key, value] : values.items()) {
                if (key == "closed")
                    throw SetupError{"Being closed is not a setting.", "Use the commands close and open."};
                const Wiring before = settings.wiring;
                setLoopKey(settings, key, value, base);
                changes.push_back(fmt::format("{} = {}", key, compactJson(value)));
                if (settings.wiring == before) continue;
                if (loopKeyNamed(key).when == LoopKey::When::Never) {
                    throw SetupError{fmt::format("'{}' cannot change, even with a restart.", key),
                                     "Remove the loop and add a new one."};
                }
                if (state == LoopState::Running || state == LoopState::Waiting) {
                    throw SetupError{fmt::format("'{}' needs a restart of the loop.", key),
                                     "Stop the loop, set it, and start the loop again."};
                }
            }
            if (values.contains("follows")) requireLeader(settingsOf(snapshot().members), settings);
            requireNoWiringClash(settings);
            return fmt::format("Set {}.", fmt::join(changes, ", "));
        },
        forced, keys);
}

std::string Engine::undo(const std::string& name, bool forced) {
    return loop(name)->undo([this](const LoopSettings& settings) { requireNoWiringClash(settings); }, forced);
}

void Engine::requireNoWiringClash(const LoopSettings& changed) const {
    const Snapshot now = snapshot();
    std::vector<LoopSettings> all = settingsOf(now.members, changed.wiring.name);
    all.push_back(changed);
    requireSoundWiring(now.folder, all, settingsOf(now.simulator), settingsOf(now.cameras));
}

void Engine::record(const std::string& name, const std::optional<Path>& folder) {
    const std::scoped_lock rearranging{m_rearranging};
    const std::shared_ptr<Loop> target = loop(name);
    const auto exchange = [&](std::shared_ptr<Recorder> recorder) {
        const std::scoped_lock lock{m_mutex};
        const auto member = std::ranges::find(m_state.members, target, &Member::loop);
        return member != m_state.members.end() ? std::exchange(member->recorder, std::move(recorder)) : nullptr;
    };
    std::vector<std::shared_ptr<Loop>> chain;
    const Snapshot now = snapshot();
    for (const std::string& each : m_directory->withFeeders(now.folder, name)) {
        const auto member =
            std::ranges::find(now.members, each, [](const Member& candidate) { return candidate.loop->name(); });
        if (member != now.members.end()) chain.push_back(member->loop);
    }
    // The new one begins before the old one ends, so that moving a recording loses nothing.
    const std::shared_ptr<Recorder> old =
        exchange(folder ? recordLoops(chain, {now.folder, target->style(), m_events, m_directory}, *folder) : nullptr);
    if (folder) m_events.add(Severity::Info, name, fmt::format("Recording to {}.", folder->string()));
    if (!old) return;
    old->finish();
    const Recorder::Totals totals = old->totals();
    m_events.add(Severity::Info, name,
                 fmt::format("Recorded {} files in {}; {} frames were lost.", totals.files, old->folder().string(),
                             totals.lost));
    // A mistyped "off" is a folder's name too.
    if (folder)
        m_events.add(Severity::Warning, name,
                     fmt::format("The recording has moved from {} to {}.", old->folder().string(), folder->string()));
}

void Engine::startDemo() {
    const std::scoped_lock rearranging{m_rearranging};
    m_demoFolder = std::make_unique<TemporaryStreamFolder>();
    {
        const std::scoped_lock lock{m_mutex};
        m_state.folder = m_demoFolder->folder();
        m_state.demo = true;
    }
    addLocked(demoConfiguration());
    const Snapshot demo = snapshot();

    m_demo = std::jthread{[this, demo](const std::stop_token& stop) {
        calibrateDemo({demo.folder, demo.style, m_events}, *demo.simulator, *demo.members.front().loop, stop);
    }};
}

void Engine::endDemo() {
    const std::scoped_lock rearranging{m_rearranging};
    endDemoLocked();
}

void Engine::endDemoLocked() {
    if (!m_demoFolder) return;
    m_demo = {};
    stopAll();
    for (const Member& member : snapshot().members) removeLocked(member.loop->name());
    std::unique_lock lock{m_mutex};
    Snapshot demo = std::exchange(m_state, {m_home});
    lock.unlock();
    demo.cameras.clear();
    demo.simulator->stop();
    m_demoFolder.reset();
}

void Engine::openAll() const {
    std::vector<Member> members = snapshot().members;
    std::erase_if(members, [](const Member& member) { return !member.loop->drivesMirror(); });
    // All at once: a stalled device delays only the wait for its own loop's frame.
    for (const Member& member : members) member.loop->requestOpen(OpenReason::Asked);
    for (const Member& member : members) member.loop->open();
}

void Engine::stopAll() const {
    std::vector<Member> members = snapshot().members;
    // A loop whose mirror stopped under it would report a fault.
    std::ranges::stable_partition(members, [](const Member& member) { return !member.loop->sumsChannels(); });
    for (const Member& member : members) member.loop->stop();
}

} // namespace kiloloop
