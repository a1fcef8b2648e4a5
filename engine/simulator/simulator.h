#pragma once

#include "core/event_log.h"
#include "simulator/plant.h"
#include "stream/image_source.h"
#include "stream/own_stream.h"

#include <deque>
#include <map>
#include <thread>

namespace kiloloop {

/// What can change while the simulator runs.
struct Weather {
    struct Vibration {
        double frequencyHz = 0;
        /// Of tip, in the mirror's unit.
        double rms = 0;
    };

    /// These four are multiples of the default.
    double turbulence = 1;
    double wind = 1;
    double light = 1;
    double noise = 1;
    std::vector<Vibration> vibrations;
};

struct SimulatorSettings {
    std::string sensor = "sensor";
    std::string mirror = "mirror";
    double rateHz = 1000;
    /// From a frame to the first one that shows a command made from it.
    unsigned delayFrames = 2;
    Weather weather;
    /// A measured plant, in place of the built-in one.
    ImageSource response;

    /// Streams, where they are given, by which the built-in plant is relieved of tip and tilt, and of focus.
    std::string tiltMirror;
    std::string focus;
    /// What the telescope is out of focus by, in microns rms.
    double defocus = 0;

    /// Those that loops may write.
    std::vector<std::string> correctors() const;
    /// The sensor and the mirror and, for the built-in plant, the phase, the star and the Strehl ratio.
    /// Then each other corrector, and the matrix that offloads the mirror onto it.
    std::vector<std::string> streams() const;
};

/// A camera and a mirror on ordinary streams, which it creates. It refuses to use any that it did not.
class Simulator {
public:
    Simulator(StreamFolder folder, StreamStyle style, SimulatorSettings settings, EventLog& events);

    /// Any thread. With the weather as it is now.
    SimulatorSettings settings() const;
    const StreamStyle& style() const { return m_style; }
    /// Ends its own pacing. That must be done before its folder is removed.
    void stop() { m_thread = {}; }
    /// Makes one frame. Once the simulator has been stopped, any one thread may call this to run it in lock-step.
    Plant::Quality step();
    /// Any thread.
    void changeWeather(const std::function<void(Weather&)>& change);
    /// Over the last second.
    Plant::Quality quality() const;

private:
    /// For the frame in hand. `lowOrders` are what the other correctors hold.
    Plant::Conditions conditionsOf(std::uint64_t frame, std::span<const float> lowOrders);
    void openStreams();
    StreamPlan planOf(const std::string& name) const;
    /// For `count` of tip, tilt and focus, from `first` on.
    void publishOffloadMatrix(const std::string& corrector, std::size_t first, std::size_t count);
    /// Cells that are not finite count as 0.
    void readCorrector(const std::string& name, std::span<float> values) const;
    void run(const std::stop_token& stop);

    void showTruth(const Plant::Quality& quality);

    StreamFolder m_folder;
    StreamStyle m_style;
    SimulatorSettings m_settings;
    EventLog& m_events;
    std::unique_ptr<Plant> m_plant;

    /// By name. Those of the correctors are only read.
    std::map<std::string, std::unique_ptr<StreamWriter>> m_streams;
    /// The commands on their way to the mirror, each followed by tip, tilt and focus, as a ring.
    std::vector<std::vector<float>> m_commands;
    std::vector<float> m_frame;
    std::uint64_t m_frameCount = 0;
    double m_blown = 0;
    Instant m_nextTruth;
    /// For `m_recent`, and the weather in `m_settings`.
    mutable std::mutex m_mutex;
    std::deque<std::pair<Instant, Plant::Quality>> m_recent;
    std::jthread m_thread;
};

} // namespace kiloloop
