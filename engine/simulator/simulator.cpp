#include "simulator/simulator.h"

#include "core/error.h"
#include "core/threads.h"
#include "stream/stream_images.h"

#include <numbers>

#include <algorithm>
#include <cmath>

namespace kiloloop {
namespace {

constexpr const char* kPhase = "_phase";
constexpr const char* kStar = "_star";
constexpr const char* kStrehl = "_strehl";
constexpr const char* kOffload = "_offload";
constexpr std::string_view kRole = "simulator";
constexpr Duration kTruthPeriod = 33ms;
constexpr Duration kStreamCheckPeriod = 100ms;

std::unique_ptr<Plant> makePlant(const StreamFolder& folder, ImageSource& response) {
    if (!response) return makeTelescope();
    if (!response.image) response.load(folder);
    return makeLinearPlant(*response.image, response.describe("response"));
}

} // namespace

std::vector<std::string> SimulatorSettings::correctors() const {
    std::vector<std::string> names{mirror, tiltMirror, focus};
    std::erase(names, "");
    return names;
}

std::vector<std::string> SimulatorSettings::streams() const {
    if (response) return {sensor, mirror};
    std::vector<std::string> names{sensor, mirror, sensor + kPhase, sensor + kStar, sensor + kStrehl};
    for (const std::string& corrector : {tiltMirror, focus}) {
        if (!corrector.empty()) names.insert(names.end(), {corrector, corrector + kOffload});
    }
    return names;
}

Simulator::Simulator(StreamFolder folder, StreamStyle style, SimulatorSettings settings, EventLog& events)
    : m_folder(std::move(folder)), m_style(std::move(style)), m_settings(std::move(settings)), m_events(events),
      m_plant(makePlant(m_folder, m_settings.response)),

      m_commands(std::max(m_settings.delayFrames, 1U), std::vector<float>(m_plant->mirrorShape().elements() + 3)),
      m_frame(m_plant->sensorShape().elements()) {
    for (const std::string& name : m_settings.streams()) requireOwnStream(m_folder, name, kRole);
    openStreams();
    m_thread = std::jthread{[this](const std::stop_token& stop) { run(stop); }};
    tuneThread(m_thread, "kl-simulator");
}

StreamPlan Simulator::planOf(const std::string& name) const {
    const SimulatorSettings& s = m_settings;
    StreamPlan plan{.frame = {1}, .role = std::string{kRole}};
    if (name == s.sensor) plan = {m_plant->sensorShape(), m_plant->sensorType(), 0, plan.role};
    if (name == s.mirror) plan.frame = m_plant->mirrorShape();
    if (s.response) return plan;
    if (name == s.sensor + kPhase) plan.frame = m_plant->truth()->phase.shape;
    if (name == s.sensor + kStar) plan.frame = m_plant->truth()->star.shape;
    if (name == s.tiltMirror) plan.frame = {2};
    if (name == s.tiltMirror + kOffload) plan.frame = m_plant->mirrorShape().stacked(2);
    if (name == s.focus + kOffload) plan.frame = m_plant->mirrorShape();
    return plan;
}

void Simulator::openStreams() {
    for (const std::string& name : m_settings.streams()) {
        std::unique_ptr<StreamWriter>& stream = m_streams[name];
        if (stream && !stream->stream().stale()) continue;
        stream.reset();
        // A corrector starts flat, and is some loop's to reserve.
        const bool isCorrector = std::ranges::count(m_settings.correctors(), name) != 0;
        stream = (isCorrector ? remakeOwnStream : openOwnStream)(m_folder, name, planOf(name), m_style);
        if (name == m_settings.tiltMirror + kOffload) publishOffloadMatrix(m_settings.tiltMirror, 0, 2);
        if (name == m_settings.focus + kOffload) publishOffloadMatrix(m_settings.focus, 2, 1);
    }
}

void Simulator::publishOffloadMatrix(const std::string& corrector, std::size_t first, std::size_t count) {
    Image matrix = telescope::lowOrdersOfMirror();
    // A control loop subtracts what it measures, and this one is to add it.
    std::ranges::transform(matrix.values, matrix.values.begin(), std::negate{});
    const std::size_t cells = m_plant->mirrorShape().elements();
    m_streams[corrector + kOffload]->publish<float>(std::span{matrix.values}.subspan(first * cells, count * cells));
}

void Simulator::readCorrector(const std::string& name, std::span<float> values) const {
    if (name.empty()) return;
    std::ranges::copy(copyNewestFrame(m_streams.at(name)->stream()).image.decoded().values, values.begin());
    std::ranges::replace_if(values, [](float value) { return !std::isfinite(value); }, 0);
}

void Simulator::run(const std::stop_token& stop) {
    sharpenSleeps();
    const Duration period = fromSeconds(1 / m_settings.rateHz);
    Instant due = Clock::now();
    Instant nextCheck = due;
    while (!stop.stop_requested()) {
        const Instant now = Clock::now();
        if (now < due) {
            std::this_thread::sleep_until(std::min(due, now + 20ms));
            continue;
        }
        try {
            if (now > nextCheck) {
                openStreams();
                nextCheck = now + kStreamCheckPeriod;
            }
            step();
        } catch (const Error& error) {
            m_events.add(Severity::Fault, std::string{kRole}, error.what());
            due = now + kStreamCheckPeriod;
        }
        // When it is late it does not hurry, and it leaves a loop time to answer: a camera would do neither.
        due = std::max(due + period, Clock::now() + period / 4);
    }
}

SimulatorSettings Simulator::settings() const {
    const std::scoped_lock lock{m_mutex};
    return m_settings;
}

void Simulator::changeWeather(const std::function<void(Weather&)>& change) {
    const std::scoped_lock lock{m_mutex};
    Weather changed = m_settings.weather;
    change(changed);
    m_settings.weather = changed;
}

Plant::Conditions Simulator::conditionsOf(std::uint64_t frame, std::span<const float> lowOrders) {
    const std::scoped_lock lock{m_mutex};
    const Weather& weather = m_settings.weather;
    double tip = lowOrders[0];
    for (const Weather::Vibration& line : weather.vibrations) {
        const double turns = line.frequencyHz * static_cast<double>(frame) / m_settings.rateHz;
        tip += std::numbers::sqrt2 * line.rms * std::sin(2 * std::numbers::pi * turns);
    }
    return {
        .frame = frame,
        .blown = std::exchange(m_blown, m_blown + weather.wind),
        .turbulence = static_cast<float>(weather.turbulence),
        .noise = static_cast<float>(weather.noise),
        .light = static_cast<float>(weather.light),
        .lowOrders = {static_cast<float>(tip), lowOrders[1], lowOrders[2] + static_cast<float>(m_settings.defocus)}};
}

Plant::Quality Simulator::step() {
    const std::uint64_t frame = m_frameCount++;
    const std::size_t depth = m_commands.size();
    const std::size_t cells = m_plant->mirrorShape().elements();
    const std::span<float> newest = m_commands[frame % depth];
    readCorrector(m_settings.mirror, newest.first(cells));
    readCorrector(m_settings.tiltMirror, newest.subspan(cells, 2));
    readCorrector(m_settings.focus, newest.last(1));

    const std::span<const float> arrived = m_commands[(frame + 1) % depth];
    const Plant::Quality quality =
        m_plant->expose(conditionsOf(frame, arrived.subspan(cells)), arrived.first(cells), m_frame);
    m_streams[m_settings.sensor]->publish<float>(m_frame);
    showTruth(quality);

    const std::scoped_lock lock{m_mutex};
    m_recent.emplace_back(Clock::now(), quality);
    while (m_recent.back().first - m_recent.front().first > 1s) m_recent.pop_front();
    return quality;
}

void Simulator::showTruth(const Plant::Quality& quality) {
    if (!quality.strehl) return;
    m_streams[m_settings.sensor + kStrehl]->publish<double>({&*quality.strehl, 1});
    if (Clock::now() < m_nextTruth) return;
    m_nextTruth = Clock::now() + kTruthPeriod;
    const Plant::Truth& truth = *m_plant->truth();
    m_streams[m_settings.sensor + kPhase]->publish<float>(truth.phase.values);
    m_streams[m_settings.sensor + kStar]->publish<float>(truth.star.values);
}

Plant::Quality Simulator::quality() const {
    const std::scoped_lock lock{m_mutex};
    const auto count = static_cast<double>(m_recent.size());
    double squares = 0;
    double strehl = 0;
    for (const auto& [time, quality] : m_recent) {
        squares += quality.residualRms * quality.residualRms / count;
        strehl += quality.strehl.value_or(0) / count;
    }
    return {std::sqrt(squares), m_settings.response ? std::nullopt : std::optional{strehl}};
}

} // namespace kiloloop
