#include "jobs/bench/contender.h"

#include "core/text.h"
#include "mvm/cpu/frame_kernels.h"
#include "mvm/summing_reconstructor.h"
#include "sensor/sensor_reconstructor.h"

#include <cblas.h>

namespace kiloloop {
namespace {

class OurContender final : public Contender {
public:
    OurContender(SensorCalibration sensor, std::vector<MvmSpec> specs, BackendKind kind, DeviceId where,
                 unsigned threads)
        : Contender(std::string{nameOf(kind)}, where, specs[0].matrix->precision()), m_sensor(std::move(sensor)),
          m_specs(std::move(specs)), m_kind(kind), m_threads(threads), m_offset(m_specs[0].outputs()),
          m_terms(m_specs[0].matrix->rows(), BenchWorkload::kTerms) {}

    // Each round has the device to itself, as a loop would: no lease or spinning thread is left over from another.
    void begin() override {
        MatrixReconstructor::Member member;
        for (const MvmSpec& spec : m_specs) {
            if (device.gpu || !member.backend)
                member.backend = makeBackend(m_kind, device, {.pool = {.size = m_threads, .spin = 20ms}});
            m_parts.push_back(makeSensorReconstructor(m_sensor, spec, {&member, 1}));
        }
        m_reconstructor = m_parts.size() == 1 ? m_parts[0] : makeSummingReconstructor(m_parts, true, nullptr, {});
        m_reconstructor->enter();
        afterFrame();
    }

    void end() override {
        m_reconstructor->leave();
        m_reconstructor.reset();
        m_parts.clear();
    }

    // As in a loop, the cameras' parts overlap on a GPU, and take turns on the CPU's threads.
    void earlyBand(unsigned band) override {
        for (std::size_t i = 0; i < m_parts.size() && device.gpu; ++i)
            m_parts[i]->submit({.slice = band, .index = band});
        for (const auto& part : m_parts) {
            if (!device.gpu) part->submit({.slice = band, .index = band});
            part->awaitInput();
            if (!part->complete()) throw Error{fmt::format("{} failed: {}.", device.name(), part->fault())};
        }
    }

    void finishFrame(std::span<float> output) override {
        earlyBand(m_sensor.bands - 1);
        if (m_parts.size() > 1) m_reconstructor->submit({});
        gate(m_reconstructor->result().values.data(), m_offset.data(), {}, output);
    }

    void afterFrame() override {
        if (!m_reconstructor->result().applied.empty()) m_reconstructor->setTerms(m_terms);
        m_reconstructor->maintain();
    }

    std::optional<DeviceTimes> deviceTimes() override { return m_reconstructor->deviceTimes()[0]; }

private:
    SensorCalibration m_sensor;
    std::vector<MvmSpec> m_specs;
    BackendKind m_kind;
    unsigned m_threads;
    AlignedVector<float> m_offset;
    std::vector<ModeTerms> m_terms;
    std::vector<std::shared_ptr<Reconstructor>> m_parts;
    std::shared_ptr<Reconstructor> m_reconstructor;
};

class OpenBlasContender final : public Baseline {
public:
    OpenBlasContender(const BenchWorkload& workload, unsigned threads)
        : Baseline("openblas", {}, workload, multiplier), m_threads(static_cast<int>(threads)) {}

    void begin() override { openblas_set_num_threads(m_threads); }
    void end() override {
        openblas_set_num_threads(1);
        if (m_threads > 1) std::this_thread::sleep_for(150ms); // Its idle threads spin for a while.
    }

private:
    static Multiply multiplier(const float* values, bool byColumns, int rows, int columns) {
        return [=](const float* input, std::span<float> output) {
            cblas_sgemv(byColumns ? CblasColMajor : CblasRowMajor, CblasNoTrans, rows, columns, 1, values,
                        byColumns ? rows : columns, input, 1, 0, output.data(), 1);
        };
    }

    int m_threads;
};

} // namespace

Baseline::Baseline(std::string backend, DeviceId where, const BenchWorkload& workload, const Maker& make,
                   bool readsCamera)
    : Contender(std::move(backend), where), m_workload(workload), m_camera(workload.source().slice(0)),
      m_coefficients(workload.shape().rows) {
    const BenchShape& shape = workload.shape();
    if (shape.sensor != BenchSensor::Values && !readsCamera) m_vector.resize(shape.columns);
    const auto rows = static_cast<int>(shape.rows);
    m_first = make(workload.matrix()->values.data(), false, rows, static_cast<int>(shape.columns));
    if (workload.modes())
        m_second = make(workload.modes()->values.data(), true, static_cast<int>(shape.actuators), rows);
}

void Baseline::finishFrame(std::span<float> output) {
    if (!m_vector.empty()) m_workload.makeVector<float>(m_camera, m_vector);
    const std::span<float> product = m_second ? std::span{m_coefficients} : output;
    m_first(m_vector.empty() ? reinterpret_cast<const float*>(m_camera) : m_vector.data(), product);
    if (!m_workload.shape().controls()) return;
    for (float& value : product) value *= -BenchWorkload::kTerms.gain;
    if (m_second) m_second(m_coefficients.data(), output);
}

std::unique_ptr<Contender> makeOurContender(SensorCalibration sensor, std::vector<MvmSpec> specs, BackendKind kind,
                                            DeviceId device, unsigned threads) {
    return std::make_unique<OurContender>(std::move(sensor), std::move(specs), kind, device, threads);
}

std::unique_ptr<Contender> makeOpenBlasContender(const BenchWorkload& workload, unsigned threads) {
    return std::make_unique<OpenBlasContender>(workload, threads);
}

} // namespace kiloloop
