#pragma once

#include "mvm/backend.h"

namespace kiloloop {

/// A block's bare products with the bands of a vector, on one device.
class Gemv {
public:
    virtual ~Gemv() = default;

    /// `vector` is the whole of it, and can be read `kVectorOverread` past its end.
    virtual void start(const float* vector, unsigned band) noexcept = 0;
    /// One sum for each row, without its scale; empty if the device has failed.
    virtual std::span<const float> finish(DeviceTimes& times) noexcept = 0;
    virtual const char* fault() const noexcept { return nullptr; }
};

using GemvFactory = std::function<std::unique_ptr<Gemv>(const Block& block, unsigned bands)>;

/// For a device that only multiplies: the host does the rest, step by step.
std::unique_ptr<Partition> makeSteppedPartition(const PartitionSpec& partitionSpec, const GemvFactory& makeGemv);

} // namespace kiloloop
