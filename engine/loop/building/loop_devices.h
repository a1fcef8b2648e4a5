#pragma once

#include "loop/building/calibration.h"
#include "mvm/host_product.h"
#include "realtime/pipeline.h"

namespace kiloloop {

/// The devices that a loop runs on, and how its stages are put on them.
class LoopDevices {
public:
    LoopDevices(const Calibration& first, const Ports& ports, const std::atomic<bool>& abandoned);

    /// What is already on the devices for `before`, which may be null, is shared with it.
    DevicePrograms prepare(const Calibration& calibration, const Ports& ports, const DevicePrograms* before);
    const std::vector<DeviceId>& devices() const { return m_devices; }
    std::string_view backend() const;
    /// Empty where there was nothing to choose.
    std::string explanation() const { return m_deviceSet ? m_deviceSet->explanation() : std::string{}; }

private:
    std::shared_ptr<Reconstructor> prepareSensor(const SensorCalibration& sensor, const MvmSpec& spec,
                                                 std::size_t lane);
    ReconstructorFactory factoryFor(std::size_t lane);

    const std::atomic<bool>& m_abandoned;
    /// Null for a loop with no matrix.
    std::unique_ptr<DeviceSet> m_deviceSet;
    /// For centroids on a GPU.
    std::shared_ptr<parallel::Executor> m_executor;
    std::shared_ptr<void> m_announcement;
    std::vector<DeviceId> m_devices;
};

} // namespace kiloloop
