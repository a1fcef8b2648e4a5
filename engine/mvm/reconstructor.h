#pragma once

#include "core/clock.h"
#include "math/controller.h"

#include <span>

namespace kiloloop {

/// One band of a frame, on its way from the stream to a device. A frame that comes whole is its own only band.
struct FrameBand {
    /// Where it lies in the source.
    std::size_t slice = 0;
    /// Which band of its frame it is.
    unsigned index = 0;
    /// 1 unless it is `Flux::Given`.
    double flux = 1;
    /// The stream's `cnt0` for it.
    std::uint64_t count = 0;
    /// Set once the host has calibrated it: the whole frame, of which this band's part is ready. While it is null, a
    /// device reads the source itself.
    const float* calibrated = nullptr;
    /// With `calibrated`, for the last band: see `withTrueFlux`.
    float fluxExcess = 0;
};

inline constexpr std::size_t kMaxDevices = 16;
inline constexpr unsigned kMaxBands = 1024;

struct DeviceTimes {
    Duration toDevice{};
    Duration multiply{};
    Duration fromDevice{};

    Duration total() const noexcept { return toDevice + multiply + fromDevice; }
};

/// What a Shack-Hartmann's frame adds up to, with its dark and weights applied.
struct SpotTotals {
    double light = 0;
    /// The largest magnitude of a pixel.
    float peak = 0;
    /// Subapertures with light above the threshold, and those with none.
    std::size_t lit = 0;
    std::size_t dark = 0;

    /// Such a frame has no slopes to go by, and so is spoilt.
    [[nodiscard]] bool mostlyDark() const noexcept { return dark > lit; }
};

struct FrameResult {
    /// Before the offset and the stroke. Anything that spoils the frame leaves some value not finite.
    std::span<float> values;
    /// For `control`. Without modes, `applied` is the same memory as `values`.
    std::span<float> residual;
    std::span<float> applied;
};

/// One calibration, ready on its devices. It is made and destroyed off the frame path; between `enter` and `leave`
/// one thread drives it, and nothing here allocates or locks. A device that has failed stays failed.
class Reconstructor {
public:
    virtual ~Reconstructor() = default;

    /// As it comes into force and goes out of it. A resident kernel is launched, and asked to end.
    virtual void enter() noexcept {}
    virtual void leave() noexcept {}
    /// Housekeeping between frames: after each one has been published, and now and then while none comes.
    virtual void maintain() noexcept {}
    /// For the next frame of a `control` spec.
    virtual void setTerms(std::span<const ModeTerms> /*terms*/) noexcept {}

    /// Each band goes through these three, in order; band 0 starts a frame afresh. Once `awaitInput` has returned, the
    /// source is no longer read. False means that a device has failed.
    virtual void submit(const FrameBand& band) noexcept = 0;
    virtual void awaitInput() noexcept {}
    virtual bool complete() noexcept = 0;

    /// Once the last band has been submitted: the frame with its dark and weights applied, if the host has made that.
    virtual std::span<const float> hostPixels() const noexcept { return {}; }

    /// Likewise, if it finds centroids. It may wait for a device.
    virtual SpotTotals spotTotals() const noexcept { return {}; }

    /// After the last band: the slopes that the matrix multiplied, if it found them itself. Ask after publishing.
    virtual std::span<const float> slopes() const noexcept { return {}; }
    /// After the last band.
    virtual const FrameResult& result() const noexcept = 0;
    /// The host's time in `submit` before any device was started.
    virtual Duration calibrateTime() const noexcept = 0;
    /// One for each of the loop's devices. Ask after publishing.
    virtual std::span<const DeviceTimes> deviceTimes() noexcept = 0;
    /// Why a device failed, as a clause that lives as long as the process.
    virtual const char* fault() const noexcept = 0;
};

} // namespace kiloloop
