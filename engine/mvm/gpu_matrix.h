#pragma once

#include "mvm/mvm_spec.h"

namespace kiloloop {

/// A block in a GPU's memory. Its rows are cut into panels, the last padded with zeros, and each panel is stored
/// column after column, so the layout does not depend on how many blocks share the columns.
struct GpuMatrix {
    /// A panel's height is a multiple of this.
    static constexpr std::size_t kColumnAlignment = 128;

    Block block;
    /// Of one column of one panel.
    std::size_t panelBytes = 0;
    std::shared_ptr<std::byte> values;
    /// Padded likewise.
    std::shared_ptr<float> rowScales;
};

/// Uploads a block once for all the partitions that use it, so that a new dark or reference costs no upload.
class GpuMatrixCache {
public:
    explicit GpuMatrixCache(GpuContext& gpu) : m_gpu(gpu) {}

    std::shared_ptr<const GpuMatrix> get(const Block& block, std::size_t panelBytes);

private:
    GpuContext& m_gpu;
    std::vector<std::weak_ptr<const GpuMatrix>> m_known;
};

} // namespace kiloloop
