#include "record/recorder.h"

#include "core/error.h"
#include "core/text.h"
#include "core/threads.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <set>

namespace kiloloop {
namespace {

constexpr std::size_t kMaxQueuedBytes = std::size_t{512} << 20;
constexpr const char* kSource = "recorder";

std::string stampOf(double now) {
    return fmt::format("{:%Y%m%dT%H%M%S}.{:03}", fmt::gmtime(static_cast<std::time_t>(now)),
                       static_cast<int>(1000 * std::fmod(now, 1)));
}

} // namespace

Recorder::Recorder(StreamFolder streams, Request request, EventLog& events)
    : m_streams(std::move(streams)), m_request(std::move(request)), m_events(events), m_stamp(stampOf(m_startTime)) {
    for (const std::string& name : std::set(m_request.streams.begin(), m_request.streams.end())) makeTap(name);
    makeFolder(m_request.folder);
    requireWritable(m_request.folder / m_stamp, Overwrite::Refuse);
    markTaps(&StreamTap::markStart);
    const std::scoped_lock lock{m_mutex};
    for (StreamTap& tap : m_taps) startReading(tap);
    m_writer = std::jthread{[this] { write(); }};
}

StreamTap& Recorder::makeTap(const std::string& stream) {
    const StreamTap::Listener listener{
        [this](Cube cube) { enqueue(std::move(cube)); },
        [this, stream](std::uint64_t lost) {
            countLost(stream, lost, "it was overwritten before it was read, or the counter jumped");
        },
        [this, stream](std::string_view what) {
            m_events.add(Severity::Warning, kSource, fmt::format("Stream \"{}\" {}.", stream, what));
        }};
    return m_taps.emplace_back(m_streams, stream, m_request.slicing, listener);
}

void Recorder::markTaps(void (StreamTap::*mark)()) {
    if (!m_request.betweenFrames) return;
    std::map<std::string, StreamTap*> taps;
    std::unique_lock lock{m_mutex};
    for (StreamTap& tap : m_taps) taps[tap.name()] = &tap;
    lock.unlock();
    m_request.betweenFrames([&](const std::string& stream) {
        if (const auto found = taps.find(stream); found != taps.end()) (found->second->*mark)();
    });
}

void Recorder::startReading(StreamTap& tap) {
    ++m_reading;
    tuneThread(m_readers.emplace_back([this, &tap](const std::stop_token& stop) { read(tap, stop); }), "kl-record");
}

void Recorder::add(const std::string& stream) {
    const std::scoped_lock lock{m_mutex};
    if (m_finishing || m_reading == 0) return;
    const auto tap = std::ranges::find(m_taps, stream, &StreamTap::name);
    if (tap != m_taps.end()) return tap->lookForSuccessor();
    startReading(makeTap(stream));
}

Recorder::Totals Recorder::totals() const {
    const std::scoped_lock lock{m_mutex};
    return m_totals;
}

void Recorder::finish() {
    if (!totals().ended) markTaps(&StreamTap::markEnd);
    std::unique_lock lock{m_mutex};
    m_finishing = true;
    for (std::jthread& reader : m_readers) reader.request_stop();
    lock.unlock();
    if (m_writer.joinable()) m_writer.join();
}

void Recorder::read(StreamTap& tap, const std::stop_token& stop) {
    try {
        std::size_t left = m_request.frames.value_or(SIZE_MAX);
        for (bool last = false; left > 0 && !last;) {
            last = stop.stop_requested() || !totals().failure.empty();
            left -= tap.collect(left);
        }
        tap.finish(left > 0);
    } catch (const std::exception& error) {
        const std::string failure = reportFailure(error);
        const std::scoped_lock lock{m_mutex};
        m_totals.failure = failure;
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
    if (m_queuedBytes > kMaxQueuedBytes && !cube.counts.empty()) {
        m_dropped[cube.stream] = cube.lost + cube.counts.size();
        lock.unlock();
        return countLost(cube.stream, cube.counts.size(), "the disk is too slow");
    }
    m_queuedBytes += cube.pixels.size();
    m_queue.push_back(std::move(cube));
    m_changed.notify_one();
}

void Recorder::save(Cube& cube, unsigned& filesSoFar) const {
    const std::string stem = fmt::format("{}_{}", cube.stream, m_stamp);
    if (!cube.counts.empty()) {
        if (m_request.nameValues) cube.valueNames = m_request.nameValues(cube.stream, cube.frameShape.elements());
        cube.write(m_request.folder / fmt::format("{}_{:06}.fits", stem, filesSoFar++));
    } else if (cube.lost != 0) {
        writeFile(m_request.folder / (stem + "_lost.txt"),
                  fmt::format("{} frames were lost after the last file.\n", cube.lost), Overwrite::Refuse);
    }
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
            if (failure.empty()) {
                save(cube, written[cube.stream]);
                saved = !cube.counts.empty();
            }
            if (failure.empty() && m_request.writeNotes) m_request.writeNotes(m_stamp);
        } catch (const std::exception& error) {
            failure = reportFailure(error);
        }
        lock.lock();
        m_queuedBytes -= cube.pixels.size();
        (saved ? m_totals.frames : m_totals.lost) += cube.counts.size();
        m_totals.files += saved ? 1 : 0;
        m_totals.bytes += saved ? cube.pixels.size() : 0;
        if (!failure.empty()) m_totals.failure = failure;
        m_totals.ended = last;
    }
}

std::string Recorder::reportFailure(const std::exception& error) const {
    std::string failure = describe(error);
    m_events.add(Severity::Fault, kSource, "Stopped recording; the files so far are whole. " + failure);
    return failure;
}

} // namespace kiloloop
