#include "sensor/sensor_reconstructor.h"

#include "sensor/centroids/centroider.h"
#include "sensor/centroids/slope_reconstructor.h"

#include <algorithm>
#include <numeric>

namespace kiloloop {
namespace {

SpotLayout layOutSpots(const SensorCalibration& sensor) {
    const SpotCalibration& spots = *sensor.spots;
    SpotLayout layout{.frameWidth = sensor.shape[0],
                      .window = spots.lenslets.window(),
                      .threshold = static_cast<float>(spots.lenslets.threshold),
                      .bandStarts = std::vector<int>(sensor.bands + 1)};
    const std::size_t bandPixels = sensor.shape.elements() / sensor.bands;
    for (const Subaperture& each : spots.subapertures) {
        const std::size_t corner = each.y * layout.frameWidth + each.x;
        layout.spots.push_back({static_cast<int>(corner), each.centreX, each.centreY, sensor.slopeTerms(each.slopeX),
                                sensor.slopeTerms(each.slopeY)});
        layout.columns.insert(layout.columns.end(), {each.slopeX, each.slopeY});
        const std::size_t lastPixel = corner + (layout.window - 1) * (layout.frameWidth + 1);
        layout.bandStarts[lastPixel / bandPixels + 1] += 2;
    }
    layout.widestBand = std::ranges::max(layout.bandStarts);
    std::partial_sum(layout.bandStarts.begin(), layout.bandStarts.end(), layout.bandStarts.begin());
    return layout;
}

} // namespace

std::unique_ptr<Reconstructor> makeSensorReconstructor(const SensorCalibration& sensor, MvmSpec spec,
                                                       std::span<const MatrixReconstructor::Member> members) {
    const auto onMembers = [&](const MvmSpec& any) { return std::make_unique<MatrixReconstructor>(any, members); };
    if (!sensor.spots) return onMembers(spec);
    // A device counts pixels in 32 bits.
    if (sensor.shape.elements() > Matrix::kMaxSide ||
        std::ranges::any_of(members, [](const auto& each) { return each.backend && !each.backend->readsPixels(); }))
        return makeSlopeReconstructor(makeCpuCentroider(sensor, spec.source), spec, onMembers);
    spec.spots = std::make_shared<const SpotLayout>(layOutSpots(sensor));
    return onMembers(spec);
}

} // namespace kiloloop
