#include "jobs/bench/gpu_probes.h"

#include "parallel/mat_vec.h"

#include <cub/device/device_reduce.cuh>
#include <cublas_v2.h>

#include <algorithm>

namespace kiloloop {
namespace {

using parallel::Executor;
using parallel::Index;

constexpr Index kGibibyteOfFloats = Index{1} << 28;
constexpr unsigned kEchoes = 1000;
constexpr long long kEchoTimeoutCycles = 2'000'000'000;

__global__ void echo(const volatile unsigned* call, volatile unsigned* answer) {
    for (unsigned turn = 1; turn <= kEchoes; ++turn) {
        for (const long long begun = clock64(); *call < turn;) {
            if (clock64() - begun > kEchoTimeoutCycles) return;
        }
        *answer = turn;
    }
}

double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

/// On the GPU's own clock, several calls at a time so that launching them is hidden.
double secondsEach(Executor& executor, const std::function<void()>& work) {
    constexpr int kTogether = 4;
    GpuContext& gpu = *executor.gpu();
    const GpuEvent before = gpu.makeEvent();
    const GpuEvent after = gpu.makeEvent();
    std::vector<double> times;
    for (int round = 0; round < 5; ++round) {
        work();
        gpu.record(executor.queue(), before);
        for (int call = 0; call < kTogether; ++call) work();
        gpu.record(executor.queue(), after);
        times.push_back(gpu.secondsBetween(before, after) / kTogether);
    }
    return median(times);
}

std::shared_ptr<float> ones(Executor& executor, Index count) {
    std::shared_ptr<float> memory = executor.allocate<float>(count);
    float* values = memory.get();
    parallel::forEach(executor, {0, count}, [=] KILOLOOP_ANYWHERE(Index i) { values[i] = 1; });
    executor.finish();
    return memory;
}

double secondsToSum(Executor& executor, const float* values, Index count, float* result) {
    const auto load = [=] KILOLOOP_ANYWHERE(Index i) { return values[i]; };
    return secondsEach(executor, [&] { parallel::reduceInto(executor, {0, count}, result, load, parallel::Sum{}); });
}

PrimitiveResult timeForEach(Executor& executor, const float* from, float* to) {
    const auto copy = [=] KILOLOOP_ANYWHERE(Index i) { to[i] = parallel::readOnly(from[i]); };
    const double gigabytes = 8e-9 * kGibibyteOfFloats;
    return {"forEach", "device copy",
            gigabytes / secondsEach(executor, [&] { parallel::forEach(executor, {0, kGibibyteOfFloats}, copy); }),
            gigabytes / secondsEach(executor, [&] { executor.copy(to, from, kGibibyteOfFloats); })};
}

PrimitiveResult timeReduce(Executor& executor, const float* values, float* scratch) {
    const auto withCub = [&] {
        std::size_t bytes = std::size_t{1} << 20;
        check(cub::DeviceReduce::Sum(scratch + 256, bytes, values, scratch, kGibibyteOfFloats, executor.queue().get()),
              "summing");
    };
    executor.gpu()->callThatMayWait(withCub);
    const double gigabytes = 4e-9 * kGibibyteOfFloats;
    return {"reduce", "CUB", gigabytes / secondsToSum(executor, values, kGibibyteOfFloats, scratch),
            gigabytes / secondsEach(executor, withCub)};
}

PrimitiveResult timeMatVec(Executor& executor, const float* matrix, float* vectors) {
    constexpr int kRows = 2500;
    constexpr int kColumns = 14400;
    const float* x = vectors;
    float* y = vectors + kColumns;
    const auto entry = [=]
        KILOLOOP_ANYWHERE(Index row, Index column) { return matrix[row * kColumns + column] * x[column]; };
    const auto store = [=] KILOLOOP_ANYWHERE(Index row, float sum) { y[row] = sum; };
    const double gigabytes = 4e-9 * kRows * kColumns;
    PrimitiveResult result{"matVec", "cublasSgemv"};
    result.gigabytesPerSecond =
        gigabytes / secondsEach(executor, [&] {
            parallel::matVec<float>(executor, {0, kRows}, {0, kColumns}, entry, parallel::Sum{}, store);
        });
    executor.gpu()->withBlas([&](cublasHandle_t blas) {
        const float one = 1;
        const float zero = 0;
        cublasSetStream(blas, executor.queue().get());
        const auto multiply = [&] {
            cublasSgemv(blas, CUBLAS_OP_T, kColumns, kRows, &one, matrix, kColumns, x, 1, &zero, y, 1);
        };
        result.baselineGigabytesPerSecond = gigabytes / secondsEach(executor, multiply);
    });
    return result;
}

} // namespace

double timeFlagEcho(Executor& executor) {
    static_cast<void>(kRegistered<echo>);
    const std::shared_ptr<unsigned> memory = executor.allocateShared<unsigned>(64);
    volatile unsigned* call = memory.get();
    volatile unsigned* answer = memory.get() + 32;
    *call = 0;
    *answer = 0;
    echo<<<1, 1, 0, executor.queue().get()>>>(call, answer);
    check(cudaGetLastError(), "launching a kernel");
    std::vector<double> times;
    for (unsigned turn = 1; turn <= kEchoes && (times.empty() || times.back() < 1); ++turn) {
        const Instant begun = Clock::now();
        *call = turn;
        while (*answer != turn && Clock::now() - begun < 1s) {
        }
        times.push_back(toSeconds(Clock::now() - begun));
    }
    executor.finish();
    return median(times);
}

std::vector<PrimitiveResult> timePrimitives(Executor& executor) {
    const std::shared_ptr<float> first = ones(executor, kGibibyteOfFloats);
    const std::shared_ptr<float> second = ones(executor, kGibibyteOfFloats);
    return {timeForEach(executor, first.get(), second.get()), timeReduce(executor, first.get(), second.get()),
            timeMatVec(executor, first.get(), second.get())};
}

double measureDeviceRead(Executor& executor) {
    const Index count = std::min<Index>(kGibibyteOfFloats, executor.gpu()->freeBytes() / 8);
    const std::shared_ptr<float> values = ones(executor, count + 1);
    return sizeof(float) * count / secondsToSum(executor, values.get(), count, values.get() + count);
}

double measureBus(Executor& executor) {
    constexpr std::size_t kBytes = std::size_t{4} << 20;
    const std::shared_ptr<char> here = executor.allocateShared<char>(kBytes);
    const std::shared_ptr<char> there = executor.allocate<char>(kBytes);
    return kBytes / secondsEach(executor, [&] { executor.copy(there.get(), here.get(), kBytes); });
}

void releaseL2(GpuContext& gpu) {
    gpu.callThatMayWait([] { cudaCtxResetPersistingL2Cache(); });
    cudaGetLastError(); // Older GPUs have no such lines.
}

} // namespace kiloloop
