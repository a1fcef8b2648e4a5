#include "tracks/search_kernel.h"
#include "tracks/triplet_search.h"

#include <algorithm>

namespace kiloloop::tracks {
namespace {

struct LoneThread {
    template <typename Body>
    void forEach(std::uint32_t begin, std::uint32_t end, const Body& body) const {
        for (std::uint32_t i = begin; i < end; ++i) body(i);
    }
    void meet() const {}
    std::uint32_t add(std::uint32_t& count) const { return count++; }
    void lower(std::uint64_t& word, std::uint64_t value) const { word = std::min(word, value); }
};

} // namespace

void searchOnCpu(parallel::Executor& cpu, const BatchView& batch, std::byte* memory, std::size_t bytesEach) {
    constexpr parallel::Index kWorkInAnEvent = 10000;
    std::atomic<std::uint32_t> next{0};
    cpu.share(batch.events * kWorkInAnEvent, [&](unsigned thread, unsigned /*threads*/) {
        TeamState state{};
        for (std::uint32_t turn = next++; turn < batch.events; turn = next++)
            searchEvent(LoneThread{}, batch, batch.order[turn], {memory + thread * bytesEach}, state);
    });
}

} // namespace kiloloop::tracks
