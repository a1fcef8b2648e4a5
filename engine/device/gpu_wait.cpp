#include "device/gpu_wait.h"

#include <list>

namespace kiloloop {

void releaseAfter(const GpuEvent& finished, std::shared_ptr<void> resources) {
    const auto passed = [](const GpuEvent& event) { return cudaEventQuery(event.get()) != cudaErrorNotReady; };
    pollUntil([&] { return passed(finished); }, 50ms);

    using Waiting = std::list<std::pair<GpuEvent, std::shared_ptr<void>>>;
    static std::mutex mutex;
    static auto& waiting = *new Waiting; // Never destroyed: CUDA has shut down by then.
    const std::scoped_lock lock{mutex};
    waiting.emplace_back(finished, std::move(resources));
    waiting.remove_if([&](const Waiting::value_type& entry) { return passed(entry.first); });
}

} // namespace kiloloop
