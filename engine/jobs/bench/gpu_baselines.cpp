#include "device/cuda_check.h"
#include "jobs/bench/contender.h"
#include "mvm/cublas/gemv_graph.h"

#include <cublas_v2.h>

namespace kiloloop {
namespace {

/// A matrix on the GPU, column after column or row after row, with room for its input and output.
struct Operands {
    Operands(GpuContext& gpu, const float* values, bool givenByColumns, int height, int width, bool wantedByColumns)
        : rows(height), columns(width), byColumns(wantedByColumns), input(gpu.allocate<float>(columns, "A baseline")),
          output(gpu.allocate<float>(rows, "A baseline")) {
        const std::size_t count = static_cast<std::size_t>(rows) * columns;
        matrix = gpu.uploaded<float>({values, count}, "A baseline's matrix");
        if (givenByColumns == byColumns) return;
        const std::shared_ptr<float> given = std::exchange(matrix, gpu.allocate<float>(count, "A baseline's matrix"));
        const CudaStream queue = gpu.makeCudaStream();
        gpu.withBlas([&](cublasHandle_t blas) {
            const float one = 1;
            const float zero = 0;
            cublasSetStream(blas, queue.get());
            cublasSgeam(blas, CUBLAS_OP_T, CUBLAS_OP_N, leading(), trailing(), &one, given.get(), trailing(), &zero,
                        matrix.get(), leading(), matrix.get(), leading());
            gpu.finish(queue);
        });
    }

    int leading() const { return byColumns ? rows : columns; }
    int trailing() const { return byColumns ? columns : rows; }

    int rows;
    int columns;
    bool byColumns;
    std::shared_ptr<float> input;
    std::shared_ptr<float> output;
    std::shared_ptr<float> matrix;
};

/// milk's three calls, on pageable memory and the default stream.
Baseline::Multiply likeMilk(GpuContext& gpu, const Operands& operands) {
    cublasHandle_t made{};
    gpu.callThatMayWait([&] {
        if (cublasCreate(&made) != CUBLAS_STATUS_SUCCESS) throw Error{"cuBLAS failed to start."};
    });
    const std::shared_ptr<cublasContext> blas{
        made, [&gpu](cublasHandle_t done) { gpu.callThatMayWait([done] { cublasDestroy(done); }); }};
    Baseline::Multiply multiply = [operands, blas](const float* input, std::span<float> output) {
        const float one = 1;
        const float zero = 0;
        check(cudaMemcpy(operands.input.get(), input, sizeof(float) * operands.columns, cudaMemcpyHostToDevice),
              "copying");
        cublasSgemv(blas.get(), CUBLAS_OP_N, operands.rows, operands.columns, &one, operands.matrix.get(),
                    operands.rows, operands.input.get(), 1, &zero, operands.output.get(), 1);
        check(cudaMemcpy(output.data(), operands.output.get(), output.size_bytes(), cudaMemcpyDeviceToHost), "copying");
    };
    std::vector<float> scratch(std::max(operands.rows, operands.columns));
    gpu.callThatMayWait([&] { multiply(scratch.data(), std::span{scratch}.first(operands.rows)); });
    return multiply;
}

/// Copies the cameras' frames straight from where they appear, and finds their centroids.
std::function<void(CUstream_st*)> centroidsInto(float* slopes, GpuContext& gpu, const BenchWorkload& workload) {
    const FrameSource source = workload.source();
    const std::size_t bytes = workload.frame(0).size();
    return [=, plain = workload.centroids(), pinned = gpu.expose(source.memory, source.owner),
            frames = gpu.allocate<std::uint16_t>(bytes / 2, "A baseline")](CUstream_st* queue) {
        cudaMemcpyAsync(frames.get(), source.slice(0), bytes, cudaMemcpyHostToDevice, queue);
        plain.launch(frames.get(), slopes, queue);
    };
}

/// `makeInput` may be empty.
Baseline::Multiply asGraph(GpuContext& gpu, const Operands& operands,
                           const std::function<void(CUstream_st*)>& makeInput) {
    const auto pinnedInput = gpu.allocatePinned<float>(operands.columns);
    const auto pinnedOutput = gpu.allocatePinned<float>(operands.rows);
    const auto workspace = gpu.allocate<std::byte>(kGemvWorkspaceBytes, "cuBLAS");
    const GpuGraph graph = captureGemv(gpu, {operands.matrix.get(),
                                             operands.leading(),
                                             operands.trailing(),
                                             operands.leading(),
                                             !operands.byColumns,
                                             pinnedInput.get(),
                                             operands.input.get(),
                                             pinnedOutput.get(),
                                             {workspace.get(), kGemvWorkspaceBytes},
                                             makeInput});
    return [operands, pinnedInput, pinnedOutput, workspace, graph, makeInput,
            queue = gpu.makeCudaStream()](const float* input, std::span<float> output) {
        if (!makeInput) std::copy_n(input, operands.columns, pinnedInput.get());
        check(cudaGraphLaunch(graph.get(), queue.get()), "launching a graph");
        check(cudaStreamSynchronize(queue.get()), "waiting for a graph");
        std::copy_n(pinnedOutput.get(), output.size(), output.begin());
    };
}

} // namespace

void addGpuBaselines(Contenders& contenders, const BenchWorkload& workload, GpuContext& gpu) {
    const bool spots = workload.shape().sensor == BenchSensor::ShackHartmann;
    const auto add = [&](const char* name, const auto& wrap, bool byColumns) {
        const auto make = [&](const float* values, bool givenByColumns, int rows, int columns) {
            return wrap(Operands{gpu, values, givenByColumns, rows, columns, byColumns});
        };
        contenders.push_back(std::make_unique<Baseline>(name, DeviceId{gpu.info().index}, workload, make, spots));
    };
    const auto graph = [&](const Operands& operands) {
        return asGraph(gpu, operands, spots ? centroidsInto(operands.input.get(), gpu, workload) : nullptr);
    };
    if (!spots) add("milk", std::bind_front(likeMilk, std::ref(gpu)), true);
    add("cublas-graph", graph, true);
    add("cublas-graph", graph, false);
}

} // namespace kiloloop
