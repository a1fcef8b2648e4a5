#pragma once

#include "jobs/bench/workload.h"
#include "mvm/backend.h"

namespace kiloloop {

/// One way from the workload's camera buffer to a result in ordinary host memory.
class Contender {
public:
    Contender(std::string backend, DeviceId where, Precision storedAs = Precision::F32)
        : name(std::move(backend)), device(where), precision(storedAs) {}
    virtual ~Contender() = default;

    /// Called before and after each round of timed frames.
    virtual void begin() {}
    virtual void end() {}
    /// Takes a band before the last, untimed. A baseline needs the whole frame, and so ignores it.
    virtual void earlyBand(unsigned /*band*/) {}
    /// The timed part.
    virtual void finishFrame(std::span<float> output) = 0;
    /// The last frame's stages; nothing for a baseline.
    virtual std::optional<DeviceTimes> deviceTimes() { return {}; }
    /// What a loop does after publishing, which is not timed.
    virtual void afterFrame() {}

    const std::string name;
    const DeviceId device;
    const Precision precision;
};

using Contenders = std::vector<std::unique_ptr<Contender>>;

/// One of our backends, with the calibration and the gate that a loop gives it.
/// It has a spec for each camera.
std::unique_ptr<Contender> makeOurContender(SensorCalibration sensor, std::vector<MvmSpec> specs, BackendKind kind,
                                            DeviceId device, unsigned threads);
std::unique_ptr<Contender> makeOpenBlasContender(const BenchWorkload& workload, unsigned threads);
/// `cublas-graph` in each layout, and `milk` unless there are centroids to find.
void addGpuBaselines(Contenders& contenders, const BenchWorkload& workload, GpuContext& gpu);

/// A baseline: the host calibrates, then comes a plain product, any controller on the host, and any second product.
class Baseline : public Contender {
public:
    using Multiply = std::function<void(const float* input, std::span<float> output)>;
    /// Given a matrix, whether it holds column after column, and its rows and columns.
    using Maker = std::function<Multiply(const float* values, bool byColumns, int rows, int columns)>;

    /// With `readsCamera`, the first product takes the camera's own pixels, and ignores its input.
    Baseline(std::string backend, DeviceId where, const BenchWorkload& workload, const Maker& make,
             bool readsCamera = false);
    void finishFrame(std::span<float> output) override;

private:
    const BenchWorkload& m_workload;
    const std::byte* m_camera;
    /// Empty where the host has nothing to calibrate.
    std::vector<float> m_vector;
    std::vector<float> m_coefficients;
    Multiply m_first;
    Multiply m_second;
};

} // namespace kiloloop
