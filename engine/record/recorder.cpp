#include "record/recorder.h"

#include "core/error.h"
#include "core/text.h"
#include "core/threads.h"

#include <fmt/chrono.h>

#include <set>

namespace kiloloop {
namespace {

constexpr std::size_t kMostQueuedBytes = std::size_t{512} << 20;
constexpr const char* kSource = "recorder";

std::string stampNow() {
    const double now = unixSeconds();
    return fmt::format("{:%Y%m%dT%H%M%S}.{:03}", fmt::gmtime(static_cast<std::time_t>(now)),
                       static_cast<int>(1000 * std::fmod(now, 1)));
}

} // namespace

Recorder::Recorder(const StreamFolder& streams, Request request, EventLog& events)
    : m_request(std::move(request)), m_events(events), m_stamp(stampNow()) {
    for (const std::string& name : std::set(m_request.streams.begin(), m_request.streams.end())) {
        const auto remade = [this, name] {
            m_events.add(Severity::Warning, kSource,
                         fmt::format("Stream \"{}\" was made anew, and is recorded from its start.", name));
        };
        m_taps.emplace_back(streams, name,
                            StreamTap::Listener{[this](Cube cube) { enqueue(std::move(cube)); },
                                                [this, name](std::uint64_t lost) {
                                                    countLost(name, lost, "it was overwritten before it was read");
                                                },
                                                remade});
    }
    makeFolder(m_request.folder);
    requireWritable(m_request.folder / m_stamp, Overwrite::Refuse);
    m_reading = m_taps.size();
    for (StreamTap& tap : m_taps) {
        tuneThread(m_readers.emplace_back([this, &tap](const std::stop_token& stop) { read(tap, stop); }), "kl-record");
    }
    m_writer = std::jthread{[this] { write(); }};
}

Recorder::Totals Recorder::totals() const {
    const std::scoped_lock lock{m_mutex};
    return m_totals;
}

void Recorder::finish() {
    for (std::jthread& reader : m_readers) reader.request_stop();
    if (m_writer.joinable()) m_writer.join();
}

void Recorder::read(StreamTap& tap, const std::stop_token& stop) {
    try {
        std::size_t left = m_request.frames.value_or(SIZE_MAX);
        for (bool last = false; left > 0 && !last;) {
            last = stop.stop_requested() || !totals().failure.empty();
            left -= tap.collect(left);
        }
        tap.flush();
    } catch (const std::exception& error) {
        const std::scoped_lock lock{m_mutex};
        m_totals.failure = describe(error);
    }
    const std::scoped_lock lock{m_mutex};
    --m_reading;
    m_changed.notify_one();
}

void Recorder::countLost(const std::string& stream, std::uint64_t frames, std::string_view why) {
    m_events.add(Severity::Warning, kSource, fmt::format("A gap in \"{}\": a frame was lost because {}.", stream, why),
                 frames);
    const std::scoped_lock lock{m_mutex};
    m_totals.lost += frames;
}

void Recorder::enqueue(Cube cube) {
    std::unique_lock lock{m_mutex};
    cube.lost += std::exchange(m_dropped[cube.stream], 0);
    if (m_queuedBytes > kMostQueuedBytes) {
        m_dropped[cube.stream] = cube.lost + cube.counts.size();
        lock.unlock();
        return countLost(cube.stream, cube.counts.size(), "the disk is too slow");
    }
    m_queuedBytes += cube.pixels.size();
    m_queue.push_back(std::move(cube));
    m_changed.notify_one();
}

void Recorder::write() {
    std::map<std::string, unsigned> written;
    std::unique_lock lock{m_mutex};
    while (!m_totals.ended) {
        m_changed.wait_for(lock, 1s, [this] { return !m_queue.empty() || m_reading == 0; });
        const bool last = m_queue.empty() && m_reading == 0;
        Cube cube;
        if (!m_queue.empty()) {
            cube = std::move(m_queue.front());
            m_queue.pop_front();
        }
        std::string failure = m_totals.failure;
        bool saved = false;
        lock.unlock();
        try {
            if (failure.empty() && !cube.counts.empty()) {
                cube.write(m_request.folder /
                           fmt::format("{}_{}_{:06}.fits", cube.stream, m_stamp, written[cube.stream]++));
                saved = true;
            }
            if (failure.empty() && m_request.writeNotes) m_request.writeNotes(m_stamp);
        } catch (const std::exception& error) {
            failure = describe(error);
            m_events.add(Severity::Fault, kSource, "Stopped recording; the files so far are whole. " + failure);
        }
        lock.lock();
        m_queuedBytes -= cube.pixels.size();
        (saved ? m_totals.frames : m_totals.lost) += cube.counts.size();
        m_totals.files += saved ? 1 : 0;
        if (!failure.empty()) m_totals.failure = failure;
        m_totals.ended = last;
    }
}

} // namespace kiloloop
