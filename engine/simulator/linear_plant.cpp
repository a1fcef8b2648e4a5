#include "core/random.h"
#include "image/stack.h"
#include "mvm/cpu/frame_kernels.h"
#include "mvm/cpu/row_kernels.h"
#include "parallel/reduce.h"
#include "simulator/plant.h"
#include "simulator/turbulence.h"

#include <numbers>

namespace kiloloop {
namespace {

using parallel::Index;

/// Gives about 0.1 of the mirror's unit, rms, and crosses an actuator in 200 frames.
constexpr Turbulence::Model kDisturbance{.friedLength = 50, .outerScale = 12, .wind = 0.005};
/// As a share of what a command of 1, at random on every actuator, would give.
constexpr double kNoise = 1e-3;

class LinearPlant final : public Plant {
public:
    LinearPlant(const Image& response, const Stack& stack, const std::string& name)
        : m_stack(stack), m_side(static_cast<Index>(std::ceil(std::sqrt(stack.count)))),
          m_response({.name = name,
                      .values = response.values,
                      .rows = stack.image.elements(),
                      .columns = stack.count,
                      .byColumns = true}),
          m_shape(stack.count + kVectorOverread) {
        const double squares = sumOfSquares(response.values);
        m_noise = static_cast<float>(kNoise * std::sqrt(squares / static_cast<double>(m_response.rows())));
    }

    Shape mirrorShape() const override {
        const auto side = static_cast<std::size_t>(m_side);
        return side * side == m_stack.count ? Shape{side, side} : Shape{m_stack.count, 1};
    }
    Shape sensorShape() const override { return m_stack.image; }
    PixelType sensorType() const override { return PixelType::F32; }
    const Truth* truth() override { return nullptr; }

    Quality expose(const Conditions& conditions, std::span<const float> command, std::span<float> frame) override {
        const std::span<float> shape = std::span{m_shape}.first(m_stack.count);
        m_turbulence.sample(m_cpu, conditions.blown, m_side, shape);
        parallel::forEach(m_cpu, parallel::upTo(shape.size()), [&](Index i) {
            const float tip = std::numbers::sqrt3_v<float> * static_cast<float>(2 * (i % m_side) + 1 - m_side) /
                              static_cast<float>(m_side);
            shape[i] = conditions.turbulence * shape[i] + conditions.lowOrders[0] * tip + command[i];
        });
        multiplyRows({.matrix = &m_response, .vector = shape, .sums = frame, .backwards = conditions.frame % 2 == 0});
        const Quality quality{.residualRms = std::sqrt(sumOfSquares(frame) / static_cast<double>(frame.size()))};
        const std::uint64_t draws = randomSequence(conditions.frame);
        parallel::forEach(m_cpu, parallel::upTo(frame.size()), [&](Index i) {
            frame[i] = conditions.light * frame[i] + conditions.noise * m_noise * randomNormal(draws + i);
        });
        return quality;
    }

private:
    Stack m_stack;
    Index m_side;
    Matrix m_response;
    AlignedVector<float> m_shape;
    float m_noise = 0;
    parallel::Executor m_cpu;
    Turbulence m_turbulence{kDisturbance};
};

} // namespace

std::unique_ptr<Plant> makeLinearPlant(const Image& response, const std::string& name) {
    return std::make_unique<LinearPlant>(response, Stack::guess(response.shape), name);
}

} // namespace kiloloop
