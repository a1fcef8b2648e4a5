#include "calibration/algebra/linear_algebra.h"
#include "core/error.h"
#include "core/text.h"
#include "device/gpu_context.h"
#include <cublas_v2.h>
#include <cusolverDn.h>

namespace kiloloop {

namespace {

void checkSolver(cusolverStatus_t status) {
    if (status != CUSOLVER_STATUS_SUCCESS)
        throw Error{fmt::format("cuSOLVER failed with status {}.", static_cast<int>(status)), "Try --device cpu."};
}

class GpuAlgebra final : public LinearAlgebra {
public:
    explicit GpuAlgebra(GpuContext& gpu)
        : m_gpu(gpu), m_queue(gpu.makeCudaStream()), m_staging(gpu.allocatePinned<double>(kStagedValues)) {
        m_gpu.withBlas([](cublasContext* /*blas*/) {}); // Now, while the caller is still reading its files.
        m_gpu.callThatMayWait([&] {
            cusolverDnHandle_t handle{};
            checkSolver(cusolverDnCreate(&handle));
            m_solver = {handle, cusolverDnDestroy};
            checkSolver(cusolverDnSetStream(handle, m_queue.get()));
        });
    }

    Dense<double> gram(const RowsView& rows) override {
        const OnGpu there = upload(rows);
        return download<double>(product(there, there, Second::Transposed));
    }

    Eigensystem eigen(Dense<double> symmetric) override {
        const OnGpu vectors = upload(symmetric);
        const OnGpu values = allocate(1, vectors.rows);
        const auto n = static_cast<std::int64_t>(vectors.rows);
        const auto call = [&](auto function, auto... rest) {
            checkSolver(function(m_solver.get(), nullptr, CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_LOWER, n,
                                 CUDA_R_64F, vectors.values.get(), n, CUDA_R_64F, values.values.get(), CUDA_R_64F,
                                 rest...));
        };
        std::size_t deviceBytes = 0;
        std::size_t hostBytes = 0;
        call(cusolverDnXsyevd_bufferSize, &deviceBytes, &hostBytes);
        const auto workspace = m_gpu.allocate<std::byte>(deviceBytes, kWhat);
        std::vector<std::byte> hostWorkspace(hostBytes);
        const auto statusThere = m_gpu.allocate<int>(1, kWhat);
        int status = 0;
        m_gpu.callThatMayWait([&] {
            call(cusolverDnXsyevd, workspace.get(), deviceBytes, hostWorkspace.data(), hostBytes, statusThere.get());
            m_gpu.copy(m_queue, &status, statusThere.get(), sizeof status);
            m_gpu.finish(m_queue);
        });
        if (status != 0)
            throw Error{fmt::format("cuSOLVER could not decompose a matrix of order {} (status {}).", n, status)};
        const Dense<double> found = download<double>(values);
        return Eigensystem::fromAscending({found.values.begin(), found.values.end()}, download<double>(vectors));
    }

    Dense<double> multiply(const Dense<double>& first, const Dense<double>& second, Second how) override {
        return download<double>(product(upload(first), upload(second), how));
    }

    Dense<float> combine(const Dense<double>& weights, const RowsView& rows) override {
        return download<float>(product(upload(weights), upload(rows), Second::AsItIs));
    }

private:
    static constexpr std::size_t kStagedValues = std::size_t{1} << 17;
    static constexpr std::string_view kWhat = "The inversion";

    struct OnGpu {
        std::size_t rows = 0;
        std::size_t columns = 0;
        std::shared_ptr<double> values;
    };

    OnGpu allocate(std::size_t rows, std::size_t columns) {
        return {rows, columns, m_gpu.allocate<double>(rows * columns, kWhat)};
    }

    OnGpu upload(const auto& matrix) {
        OnGpu there = allocate(matrix.rows, matrix.columns);
        for (std::size_t first = 0; first < matrix.values.size(); first += kStagedValues) {
            const std::size_t count = std::min(kStagedValues, matrix.values.size() - first);
            std::copy_n(&matrix.values[first], count, m_staging.get());
            m_gpu.copy(m_queue, there.values.get() + first, m_staging.get(), count * sizeof(double));
            m_gpu.finish(m_queue);
        }
        return there;
    }

    template <typename T>
    Dense<T> download(const OnGpu& there) {
        Dense<T> matrix{there.rows, there.columns};
        for (std::size_t first = 0; first < matrix.values.size(); first += kStagedValues) {
            const std::size_t count = std::min(kStagedValues, matrix.values.size() - first);
            m_gpu.copy(m_queue, m_staging.get(), there.values.get() + first, count * sizeof(double));
            m_gpu.finish(m_queue);
            std::copy_n(m_staging.get(), count, &matrix.values[first]);
        }
        return matrix;
    }

    // cuBLAS goes column after column, and so sees each matrix transposed and takes them in the other order.
    OnGpu product(const OnGpu& first, const OnGpu& second, Second how) {
        const bool transposed = how == Second::Transposed;
        OnGpu result = allocate(first.rows, transposed ? second.rows : second.columns);
        const auto inner = static_cast<int>(first.columns);
        const auto width = static_cast<int>(result.columns);
        const double one = 1;
        const double zero = 0;
        m_gpu.withBlas([&](cublasContext* blas) {
            cublasSetStream(blas, m_queue.get());
            if (const cublasStatus_t status = cublasDgemm(
                    blas, transposed ? CUBLAS_OP_T : CUBLAS_OP_N, CUBLAS_OP_N, width, static_cast<int>(first.rows),
                    inner, &one, second.values.get(), static_cast<int>(second.columns), first.values.get(), inner,
                    &zero, result.values.get(), width)) {
                throw Error{fmt::format("cuBLAS failed to multiply: {}.", cublasGetStatusString(status))};
            }
            m_gpu.finish(m_queue);
        });
        return result;
    }

    GpuContext& m_gpu;
    CudaStream m_queue;
    std::shared_ptr<double> m_staging;
    std::shared_ptr<cusolverDnContext> m_solver;
};

} // namespace

std::unique_ptr<LinearAlgebra> makeGpuAlgebra(int gpu) {
    return std::make_unique<GpuAlgebra>(GpuContext::of(gpu));
}

} // namespace kiloloop
