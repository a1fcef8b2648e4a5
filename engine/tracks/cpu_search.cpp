#include "tracks/search_kernel.h"
#include "tracks/triplet_search.h"

#include <algorithm>

namespace kiloloop::tracks {
namespace {

struct LoneThread {
    template <typename Body>
    void forEach(std::uint32_t begin, std::uint32_t end, const Body& body) const {
        constexpr std::uint32_t kBetweenLooks = 4096;
        for (std::uint32_t i = begin; i < end;) {
            progress.throwIfCancelled();
            for (const std::uint32_t pause = std::min(end, i + kBetweenLooks); i < pause; ++i) body(i);
        }
    }
    void meet() const {}
    std::uint32_t add(std::uint32_t& count) const { return count++; }
    void lower(std::uint64_t& word, std::uint64_t value) const { word = std::min(word, value); }

    const Progress& progress;
};

} // namespace

void searchOnCpu(parallel::Executor& cpu, const BatchView& batch, std::byte* memory, std::size_t bytesEach,
                 const Progress& progress) {
    constexpr parallel::Index kWorkInAnEvent = 10000;
    std::atomic<std::uint32_t> next{0};
    cpu.share(batch.events * kWorkInAnEvent, [&](unsigned thread, unsigned /*threads*/) {
        GroupState state{};
        try {
            for (std::uint32_t turn = next++; turn < batch.events; turn = next++)
                searchEvent(LoneThread{progress}, batch, batch.order[turn], {memory + thread * bytesEach}, state);
        } catch (const Cancelled&) { // NOLINT(bugprone-empty-catch): it is thrown again on the caller's thread.
        }
    });
    progress.throwIfCancelled();
}

} // namespace kiloloop::tracks
