#include "service/loop_recording.h"

#include "core/error.h"
#include "service/recording_notes.h"

namespace kiloloop {
namespace {

std::vector<std::string> nameValues(const std::string& ring, std::size_t values) {
    return ring.ends_with(ringName({}, Ring::Timing)) ? timing_record::names(values) : std::vector<std::string>{};
}

/// A loop may be removed before its recording ends.
auto betweenFramesOf(std::span<const std::shared_ptr<Loop>> loops) {
    return [all = std::vector<std::weak_ptr<Loop>>(loops.begin(), loops.end())](const Recorder::Marker& mark) {
        for (const std::weak_ptr<Loop>& each : all) {
            const std::shared_ptr<Loop> loop = each.lock();
            if (!loop) continue;
            loop->betweenFrames([&, rings = loop->settings().ringNames()] { std::ranges::for_each(rings, mark); });
        }
    };
}

class LoopRecording final : public LoopObserver {
public:
    LoopRecording(std::span<const std::shared_ptr<Loop>> loops, std::vector<std::string> rings,
                  const LoopContext& context, const Path& folder)
        : m_events(context.events), m_notes(loops.front()->name(), folder, context.style, context.events),
          m_recorder(context.folder,
                     {.streams = std::move(rings),
                      .folder = folder,
                      .writeNotes = [this](const std::string& stamp) { m_notes.write(stamp); },
                      .nameValues = nameValues,
                      .betweenFrames = betweenFramesOf(loops)},
                     context.events) {}

    Recorder& recorder() { return m_recorder; }

    void ringsReady(const LoopSettings& settings) override {
        try {
            for (const std::string& ring : settings.ringNames()) m_recorder.add(ring);
        } catch (const Error& error) { // It must not stop the loop's change.
            m_events.add(Severity::Warning, "recorder", std::string{"A ring is not recorded. "} + error.what());
        }
    }

    void cameIntoForce(const CalibrationInForce& news) override {
        if (!m_recorder.totals().ended) m_notes.add(news);
    }

private:
    EventLog& m_events;
    RecordingNotes m_notes;
    /// Declared last, since its thread writes the notes.
    Recorder m_recorder;
};

} // namespace

std::shared_ptr<Recorder> recordLoops(std::span<const std::shared_ptr<Loop>> loops, const LoopContext& context,
                                      const Path& folder) {
    const std::string& name = loops.front()->name();
    if (!context.folder.has(ringName(name, Ring::Timing)))
        throw SetupError{"The loop has not run yet, so it has nothing to record.", "Start it, and its camera."};
    std::vector<std::string> rings;
    for (const std::shared_ptr<Loop>& loop : loops) {
        std::ranges::copy_if(loop->settings().ringNames(), std::back_inserter(rings),
                             [&](const std::string& ring) { return context.folder.has(ring); });
    }
    const auto recording = std::make_shared<LoopRecording>(loops, std::move(rings), context, folder);
    context.directory->observe(name, recording);
    for (const std::shared_ptr<Loop>& loop : loops) loop->sendStateTo(*recording);
    return {recording, &recording->recorder()};
}

} // namespace kiloloop
