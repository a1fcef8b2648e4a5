#include "loop/building/loop_devices.h"
#include "device/gpu_lock.h"
#include "mvm/summing_reconstructor.h"
#include "sensor/centroids/centroider.h"
#include "sensor/sensor_reconstructor.h"

namespace kiloloop {
namespace {

/// The product for one sensor. Where that is the only one, the controller and the modes go with it.
MvmSpec specOf(const Calibration& calibration, std::size_t index, const Ports& ports) {
    const SensorCalibration& sensor = *calibration.sensors[index];
    const bool alone = calibration.sensors.size() == 1;
    return {.matrix = calibration.matrix ? calibration.parts[index] : nullptr,
            .pixels = sensor.pixels,
            .alpha = sensor.alpha,
            .flux = sensor.flux,
            .control = alone && calibration.controller,
            .modes = alone ? calibration.modes() : nullptr,
            .bands = sensor.bands,
            .source = ports.inputs[index]->source};
}

/// Gains, limits, stroke and offset are not among these, so changing them does not disturb a device.
DevicePrograms::Identity identityOf(const Calibration& calibration) {
    DevicePrograms::Identity identity{.arrays = {calibration.matrix, calibration.modes()}};
    for (const auto& sensor : calibration.sensors) {
        identity.arrays.insert(identity.arrays.end(), {sensor->pixels, sensor->spots});
        identity.scaling.emplace_back(sensor->alpha, sensor->flux);
    }
    return identity;
}

} // namespace

LoopDevices::LoopDevices(const Calibration& first, const Ports& ports, const std::atomic<bool>& abandoned)
    : m_abandoned(abandoned) {
    const Wiring& wiring = first.settings.wiring;
    if (!first.matrix) {
        // The trip to a GPU takes longer than the centroids of any ordinary sensor, so it is never chosen unasked.
        m_devices = {wiring.deviceRequest.devices.empty() ? DeviceId{} : wiring.deviceRequest.devices[0]};
        if (!m_devices[0].gpu) return;
        m_executor = std::make_shared<parallel::Executor>(m_devices[0]);
        m_announcement = announceLoop(m_executor->gpu()->info());
        return;
    }
    const auto largest =
        std::ranges::max_element(first.sensors, {}, [](const auto& sensor) { return sensor->valueShape().elements(); });
    const MvmSpec trial = specOf(first, largest - first.sensors.begin(), ports);
    const MemberFactory make = std::bind_front(makeSensorReconstructor, std::cref(**largest), trial);
    m_deviceSet = std::make_unique<DeviceSet>(wiring.deviceRequest, trial, make,
                                              BackendOptions{wiring.threading().pool(), &abandoned, wiring.name});
    m_devices = m_deviceSet->devices();
}

std::string_view LoopDevices::backend() const {
    if (m_deviceSet) return nameOf(m_deviceSet->backend());
    return m_executor ? "cuda" : "cpu";
}

ReconstructorFactory LoopDevices::factoryFor(std::size_t lane) {
    return [this, lane](const MvmSpec& spec) {
        return std::make_unique<MatrixReconstructor>(spec, m_deviceSet->members(lane));
    };
}

std::shared_ptr<Reconstructor> LoopDevices::prepareSensor(const SensorCalibration& sensor, const MvmSpec& spec,
                                                          std::size_t lane) {
    if (spec.matrix) return makeSensorReconstructor(sensor, spec, m_deviceSet->members(lane));
    return m_executor ? makeGpuCentroider(sensor, spec.source, m_executor, m_abandoned)
                      : makeCpuCentroider(sensor, spec.source);
}

DevicePrograms LoopDevices::prepare(const Calibration& calibration, const Ports& ports, const DevicePrograms* before) {
    DevicePrograms programs{identityOf(calibration)};
    if (before != nullptr && before->identity == programs.identity) return *before;
    const std::size_t sensors = calibration.sensors.size();
    if (sensors == 0) return programs;
    for (std::size_t i = 0; i < sensors; ++i)
        programs.parts.push_back(prepareSensor(*calibration.sensors[i], specOf(calibration, i, ports), i));
    programs.reconstructor = sensors == 1 ? std::exchange(programs.parts, {}).front()
                                          : makeSummingReconstructor(programs.parts, calibration.controller != nullptr,
                                                                     calibration.modes(), factoryFor(sensors));
    programs.partsOverlap =
        std::ranges::all_of(m_devices, [](const DeviceId& device) { return device.gpu.has_value(); });
    return programs;
}

} // namespace kiloloop
