#include "loop/building/loop_devices.h"
#include "device/gpu_lock.h"
#include "mvm/summing_reconstructor.h"
#include "sensor/centroids/centroider.h"
#include "sensor/sensor_reconstructor.h"

#include <future>

namespace kiloloop {
namespace {

/// The product for one sensor. Where that is the only one, the controller and the modes go with it.
MvmSpec specOf(const Calibration& calibration, std::size_t index, const Ports& ports) {
    const SensorCalibration& sensor = *calibration.sensors[index];
    const bool alone = !calibration.settings.wiring.addsUpSensors();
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
    for (std::size_t i = 0; const auto& sensor : calibration.sensors) {
        identity.arrays.insert(identity.arrays.end(), {sensor->pixels, sensor->spots});
        identity.scaling.emplace_back(sensor->alpha, sensor->flux,
                                      calibration.settings.wiring.rankOf(i++) != 0 && sensor->light.minFlux);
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
    // They are tried on the largest sensor here. Where other ranks have them all, only the modes are left to multiply.
    std::vector<std::size_t> sizes;
    for (std::size_t i = 0; i < first.sensors.size(); ++i)
        sizes.push_back(ports.inputs[i] ? first.sensors[i]->valueShape().elements() : 0);
    const auto largest = static_cast<std::size_t>(std::ranges::max_element(sizes) - sizes.begin());
    const std::array<float, 1> one{1};
    const auto modes = first.modes() ? first.modes() : std::make_shared<const Matrix>(Matrix::Source{"", one, 1, 1});
    AlignedVector<float> coefficients(modes->columns());
    const MvmSpec trial =
        sizes[largest] != 0 ? specOf(first, largest, ports) : HostProduct::reading({.matrix = modes}, coefficients);
    const MemberFactory make = std::bind_front(
        makeSensorReconstructor, sizes[largest] != 0 ? *first.sensors[largest] : SensorCalibration{}, trial);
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
    // The ranks upload side by side. If any fails, the others drop what they have prepared.
    std::vector<std::future<std::shared_ptr<RemotePart>>> preparing(sensors);
    for (std::size_t i = 0; i < sensors; ++i) {
        if (!ports.remote[i]) continue;
        preparing[i] = std::async(std::launch::async, [&, i] {
            return std::make_shared<RemotePart>(
                ports.remote[i], *calibration.sensors[i], calibration.parts[i], calibration.settings.awaitsMatrix(),
                before != nullptr ? before->remoteParts[i] : nullptr, m_devices.size(), m_abandoned);
        });
    }
    for (std::size_t i = 0; i < sensors; ++i) {
        const std::shared_ptr<RemotePart> remote = ports.remote[i] ? preparing[i].get() : nullptr;
        programs.remoteParts.push_back(remote.get());
        programs.parts.push_back(remote ? remote
                                        : prepareSensor(*calibration.sensors[i], specOf(calibration, i, ports), i));
    }
    programs.reconstructor = !calibration.settings.wiring.addsUpSensors()
                                 ? std::exchange(programs.parts, {}).front()
                                 : makeSummingReconstructor(programs.parts, calibration.controller != nullptr,
                                                            calibration.modes(), factoryFor(sensors));
    programs.partsOverlap =
        std::ranges::all_of(m_devices, [](const DeviceId& device) { return device.gpu.has_value(); });
    return programs;
}

} // namespace kiloloop
