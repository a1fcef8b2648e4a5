#include "mvm/cublas/cublas_backend.h"

#include "core/error.h"
#include "device/gpu_wait.h"
#include "mvm/cublas/gemv_graph.h"
#include "mvm/gpu_matrix.h"
#include "mvm/stepped_partition.h"

namespace kiloloop {
namespace {

class CublasGemv final : public Gemv {
public:
    CublasGemv(GpuContext& gpu, CudaStream queue, const BackendOptions& options,
               const std::shared_ptr<const GpuMatrix>& matrix, unsigned bands)
        : m_gpu(gpu), m_queue(std::move(queue)), m_options(options), m_finished(gpu.makeEvent()),
          m_height(matrix->block.height()), m_bandWidth(matrix->block.width() / bands) {
        *m_held = {matrix,
                   gpu.allocatePinned<float>(m_bandWidth),
                   gpu.allocate<float>(m_bandWidth, "A frame"),
                   gpu.allocatePinned<float>(m_height),
                   gpu.allocate<std::byte>(kGemvWorkspaceBytes, "cuBLAS"),
                   {}};
        for (unsigned band = 0; band < bands; ++band) {
            const std::byte* first = matrix->values.get() + band * m_bandWidth * matrix->panelBytes;
            m_held->graphs.push_back(
                captureGemv(gpu, {.matrix = reinterpret_cast<const float*>(first),
                                  .rows = static_cast<int>(m_height),
                                  .columns = static_cast<int>(m_bandWidth),
                                  .leadingDimension = static_cast<int>(matrix->panelBytes / sizeof(float)),
                                  .pinnedInput = m_held->pinnedInput.get(),
                                  .deviceInput = m_held->deviceInput.get(),
                                  .pinnedOutput = m_held->sums.get(),
                                  .workspace = {m_held->workspace.get(), kGemvWorkspaceBytes}}));
        }
    }

    ~CublasGemv() override {
        m_gpu.makeCurrent();
        if (m_fault != nullptr) cudaEventRecord(m_finished.get(), m_queue.get());
        releaseAfter(m_finished, std::move(m_held));
    }

    void start(const float* vector, unsigned band) noexcept override {
        m_begun = Clock::now();
        std::copy_n(vector + band * m_bandWidth, m_bandWidth, m_held->pinnedInput.get());
        m_gpu.makeCurrent();
        if (const cudaError_t status = cudaGraphLaunch(m_held->graphs[band].get(), m_queue.get())) {
            m_fault = cudaGetErrorString(status);
        }
        m_launched = Clock::now();
    }

    std::span<const float> finish(DeviceTimes& times) noexcept override {
        if (m_fault == nullptr) m_fault = m_gpu.spinUntilIdle(m_queue, m_options.abandoned);
        times.toDevice += m_launched - m_begun;
        times.multiply += Clock::now() - m_launched;
        return {m_held->sums.get(), m_fault == nullptr ? m_height : 0};
    }

    const char* fault() const noexcept override { return m_fault; }

private:
    struct Held {
        std::shared_ptr<const GpuMatrix> matrix;
        std::shared_ptr<float> pinnedInput;
        std::shared_ptr<float> deviceInput;
        std::shared_ptr<float> sums;
        std::shared_ptr<std::byte> workspace;
        std::vector<GpuGraph> graphs;
    };

    GpuContext& m_gpu;
    CudaStream m_queue;
    const BackendOptions& m_options;
    GpuEvent m_finished;
    std::size_t m_height;
    std::size_t m_bandWidth;
    std::shared_ptr<Held> m_held = std::make_shared<Held>();
    Instant m_begun;
    Instant m_launched;
    const char* m_fault = nullptr;
};

class CublasBackend final : public Backend {
public:
    CublasBackend(GpuContext& gpu, BackendOptions options)
        : m_gpu(gpu), m_options(std::move(options)), m_queue(gpu.makeCudaStream()),
          m_lease(gpu.smAllocator(), m_options.holder), m_matrices(gpu) {}

    std::unique_ptr<Partition> prepare(const PartitionSpec& partitionSpec) override {
        if (partitionSpec.spec.matrix->precision() != Precision::F32) {
            throw SetupError{"The cublas backend has no half precision.", "Use the resident backend, or f32."};
        }
        const Block mine = Block::ofMatrix(partitionSpec.spec, partitionSpec.coefficients);
        m_lease.request(mine.columnBytes() * mine.width(), m_gpu.info().multiprocessors);
        return makeSteppedPartition(partitionSpec, [this](const Block& block, unsigned bands) {
            const auto onePanel = m_matrices.get(block, roundUp(block.columnBytes(), GpuMatrix::kColumnAlignment));
            return std::make_unique<CublasGemv>(m_gpu, m_queue, m_options, onePanel, bands);
        });
    }

private:
    GpuContext& m_gpu;
    BackendOptions m_options;
    CudaStream m_queue;
    SmLease m_lease;
    GpuMatrixCache m_matrices;
};

} // namespace

std::unique_ptr<Backend> makeCublasBackend(GpuContext& gpu, const BackendOptions& options) {
    return std::make_unique<CublasBackend>(gpu, options);
}

} // namespace kiloloop
