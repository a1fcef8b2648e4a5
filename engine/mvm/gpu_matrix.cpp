#include "mvm/gpu_matrix.h"

#include <algorithm>
#include <array>

namespace kiloloop {
namespace {

/// Enough to use the whole of each cache line that is read from a row.
constexpr std::size_t kColumnsAtOnce = 16;

template <typename T>
void transpose(const GpuMatrix& matrix, std::span<std::byte> piece, std::size_t offset) {
    const Block& block = matrix.block;
    const std::size_t height = matrix.panelBytes / sizeof(T);
    auto* out = reinterpret_cast<T*>(piece.data());
    std::ranges::fill(piece, std::byte{});
    const std::size_t end = (offset + piece.size()) / matrix.panelBytes;
    for (std::size_t next = offset / matrix.panelBytes; next < end;) {
        const std::size_t top = next / block.width() * height;
        const std::size_t left = next % block.width();
        const std::size_t columns = std::min({kColumnsAtOnce, block.width() - left, end - next});
        std::array<std::size_t, kColumnsAtOnce> from{};
        for (std::size_t column = 0; column < columns; ++column) from[column] = block.columnAt(left + column);
        for (std::size_t row = 0; row < std::min(height, block.height() - top); ++row) {
            const T* values = block.matrix->row<T>(block.rows.begin + top + row);
            for (std::size_t column = 0; column < columns; ++column) out[column * height + row] = values[from[column]];
        }
        out += columns * height;
        next += columns;
    }
}

bool same(const Block& a, const Block& b) {
    const bool sameOrder =
        a.columnOrder && b.columnOrder ? *a.columnOrder == *b.columnOrder : a.columnOrder == b.columnOrder;
    return a.matrix == b.matrix && a.rows == b.rows && a.columns == b.columns && sameOrder;
}

} // namespace

std::shared_ptr<const GpuMatrix> GpuMatrixCache::get(const Block& block, std::size_t panelBytes) {
    std::erase_if(m_known, [](const auto& known) { return known.expired(); });
    for (const auto& known : m_known) {
        if (auto matrix = known.lock(); matrix && same(matrix->block, block)) return matrix;
    }
    const std::size_t elementBytes = sizeOf(block.matrix->precision());
    const auto matrix = std::make_shared<GpuMatrix>();
    matrix->block = block;
    matrix->panelBytes = panelBytes;
    const std::size_t columnBytes = roundUp(block.columnBytes(), panelBytes);
    const std::size_t bytes = columnBytes * block.width();
    matrix->values = m_gpu.allocate<std::byte>(bytes, "The matrix");
    m_gpu.upload(
        matrix->values.get(), bytes, kColumnsAtOnce * panelBytes,
        std::bind_front(elementBytes == sizeof(float) ? transpose<float> : transpose<Half>, std::cref(*matrix)));
    std::vector<float> scales(columnBytes / elementBytes);
    std::ranges::copy(block.rowScales(), scales.begin());
    matrix->rowScales = m_gpu.uploaded<float>(scales, "The matrix");
    m_known.push_back(matrix);
    return matrix;
}

} // namespace kiloloop
