#include "mvm/cublas/gemv_graph.h"

#include "core/text.h"
#include "device/cuda_check.h"

#include <cublas_v2.h>

namespace kiloloop {

GpuGraph captureGemv(GpuContext& gpu, const GemvArguments& gemv) {
    const CudaStream queue = gpu.makeCudaStream();
    const auto inputBytes = sizeof(float) * static_cast<std::size_t>(gemv.transposed ? gemv.rows : gemv.columns);
    GpuGraph result;
    gpu.withBlas([&](cublasHandle_t blas) {
        const float one = 1;
        const float zero = 0;
        cublasSetStream(blas, queue.get());
        cublasSetWorkspace(blas, gemv.workspace.data(), gemv.workspace.size());
        check(cudaStreamBeginCapture(queue.get(), cudaStreamCaptureModeRelaxed), "capturing a graph");
        if (gemv.makeInput) {
            gemv.makeInput(queue.get());
        } else {
            cudaMemcpyAsync(gemv.deviceInput, gemv.pinnedInput, inputBytes, cudaMemcpyHostToDevice, queue.get());
        }
        const cublasStatus_t status =
            cublasSgemv(blas, gemv.transposed ? CUBLAS_OP_T : CUBLAS_OP_N, gemv.rows, gemv.columns, &one, gemv.matrix,
                        gemv.leadingDimension, gemv.deviceInput, 1, &zero, gemv.pinnedOutput, 1);
        cudaGraph_t captured{};
        check(cudaStreamEndCapture(queue.get(), &captured), "capturing a graph");
        const std::shared_ptr<CUgraph_st> graph{captured, cudaGraphDestroy};
        if (status != CUBLAS_STATUS_SUCCESS)
            throw Error{fmt::format("cuBLAS failed: {}.", cublasGetStatusString(status))};
        cudaGraphExec_t made{};
        check(cudaGraphInstantiate(&made, graph.get(), 0), "instantiating a graph");
        result = {made, [&gpu](cudaGraphExec_t done) { gpu.callThatMayWait([done] { cudaGraphExecDestroy(done); }); }};
        check(cudaGraphLaunch(made, queue.get()), "launching a graph");
        gpu.finish(queue);
    });
    return result;
}

} // namespace kiloloop
