#include "jobs/bench/stopwatch.h"

#include "core/text.h"
#include "stream/create_stream.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <deque>

namespace kiloloop {
namespace {

constexpr std::size_t kUntimedFrames = 50;

/// Runs after `fork` in a program with threads, so it must not allocate or lock.
void sendFrames(const BenchWorkload& workload, const Stopwatch::Run& run, std::deque<StreamWriter>& cameras,
                const Stream& answer, std::span<Stopwatch::Sample> samples) noexcept {
    const unsigned bands = workload.shape().bands;
    Instant due = Clock::now();
    const Instant deadline = due + run.timeout;
    for (std::size_t index = 0; index < samples.size() && (index < 8 || Clock::now() < deadline); ++index) {
        const std::span<const std::byte> frame = workload.frame(index);
        const std::size_t bytes = frame.size() / bands / cameras.size();
        const std::uint64_t before = answer.count();
        Instant sent;
        for (unsigned band = 0; band < bands; ++band) {
            due = std::max(due + (band == 0 ? run.period : Duration{1ms} / bands), Clock::now());
            while (Clock::now() < due) relaxCpu();
            for (std::size_t i = 0; i < cameras.size(); ++i)
                std::memcpy(cameras[i].begin(), &frame[(i * bands + band) * bytes], bytes);
            sent = Clock::now();
            for (StreamWriter& camera : cameras) camera.commit();
        }
        while ((answer.count() == before || answer.beingWritten()) && Clock::now() - sent < 1s) relaxCpu();
        const double microseconds = toMicroseconds(Clock::now() - sent);
        const std::span output{reinterpret_cast<const float*>(answer.pixels(0)), workload.outputs()};
        samples[index] = answer.count() == before ? Stopwatch::Sample{-1, 0}
                                                  : Stopwatch::Sample{microseconds, workload.error(index, output)};
    }
}

} // namespace

void Stopwatch::createCameras(const StreamFolder& folder, const BenchShape& shape, std::span<const std::string> names) {
    const Shape frame = shape.frameShape();
    const Shape band = frame.rank() == 1 ? Shape{frame[0] / shape.bands} : Shape{frame[0], frame[1] / shape.bands};
    for (const std::string& name : names)
        createStream(folder, name,
                     {.frame = band, .type = shape.pixelType(), .ringDepth = shape.bands > 1 ? shape.bands : 0}, {});
}

Stopwatch::Stopwatch(const StreamFolder& folder, const BenchWorkload& workload, const Run& run) {
    std::deque<StreamWriter> cameras;
    for (const std::string& name : run.cameras) cameras.emplace_back(folder, name);
    const Stream answer{folder, run.answer, Stream::Access::Look};
    const std::size_t bytes = sizeof(Sample) * (run.frames + kUntimedFrames);
    m_shared = {mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0),
                [bytes](void* memory) { munmap(memory, bytes); }};
    m_process = m_shared.get() == MAP_FAILED ? -1 : fork();
    if (m_process < 0) throw Error{fmt::format("Cannot start the camera's process: {}.", systemMessage(errno))};
    m_samples = {static_cast<Sample*>(m_shared.get()), run.frames + kUntimedFrames};
    if (m_process != 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::ranges::fill(m_samples, Sample{}); // So that no page has to be faulted in between two frames.
    sendFrames(workload, run, cameras, answer, m_samples);
    _exit(0);
}

Stopwatch::~Stopwatch() {
    if (m_process == 0) return;
    kill(m_process, SIGKILL);
    waitpid(m_process, nullptr, 0);
}

std::vector<Stopwatch::Sample> Stopwatch::finish(const std::function<void()>& meanwhile) {
    while (waitpid(m_process, nullptr, WNOHANG) == 0) meanwhile();
    m_process = 0;
    const auto sent = std::span{m_samples.begin(), std::ranges::find(m_samples, 0.0, &Sample::microseconds)};
    return {sent.begin() + static_cast<std::ptrdiff_t>(std::min(kUntimedFrames, sent.size() / 4)), sent.end()};
}

} // namespace kiloloop
