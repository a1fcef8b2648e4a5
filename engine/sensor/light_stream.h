#pragma once

#include "sensor/light.h"
#include "stream/own_stream.h"

/// Slopes and coefficients no longer show how much light there was. So a loop that reads a camera publishes that beside
/// its output, where whoever reads the output finds it, in any process.
namespace kiloloop {

class LightWriter {
public:
    LightWriter(const StreamFolder& folder, const std::string& output, const StreamStyle& style);

    /// Before the frame's result is published, or in place of it. Fit for the frame path.
    void publish(const Light& light) noexcept;
    /// Whether its stream is whole, and is the one that goes with this output.
    bool serves(const std::string& output) const;

private:
    std::unique_ptr<StreamWriter> m_writer;
};

class LightReader {
public:
    /// Null unless a loop has made such a stream for this input.
    static std::shared_ptr<LightReader> find(const StreamFolder& folder, const std::string& input);

    explicit LightReader(Stream stream) : m_stream(std::move(stream)), m_seen(m_stream.count()) {}

    /// The newest reading, once. One that a loop left behind when it ended is therefore never used. Fit for the frame
    /// path.
    std::optional<Light> poll() noexcept;
    /// Whether `poll` has ever given a reading.
    bool live() const noexcept { return m_live; }
    bool stale() const { return m_stream.stale(); }

private:
    Stream m_stream;
    std::uint64_t m_seen;
    bool m_live = false;
};

} // namespace kiloloop
