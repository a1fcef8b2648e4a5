#pragma once

#include "loop/building/calibration.h"
#include "sensor/averager.h"

#include <deque>

namespace kiloloop {

/// Throws if that sensor's factors would keep the mean of its frames from giving zero.
void requireReferenceCanBeTaken(const LoopSettings& settings, std::size_t index);

/// A dark or a reference on its way from a loop's coming frames to its settings.
class ImageTaking {
public:
    /// For the sensor with that `input`, or with none for each.
    ImageTaking(std::shared_ptr<const Calibration> calibration, Role role, std::size_t frames,
                const std::string& input);

    std::span<Averager* const> averagers() const { return m_bySensor; }
    /// Returns once it has its frames, they stop coming, or `goesOn` says no.
    void await(const std::function<bool()>& goesOn) const;
    /// Once the frame thread has let go of the averagers.
    void requireDone() const;
    /// `now` is the calibration in force. Says what it did.
    std::string putInto(LoopSettings& settings, const Calibration* now) const;

private:
    std::size_t fewestFrames() const;
    /// A control loop's sensor whose reference would be of darkness.
    std::optional<std::size_t> unlitSensor() const;

    std::shared_ptr<const Calibration> m_calibration;
    Role m_role;
    std::size_t m_frames;
    std::deque<Averager> m_averagers;
    std::vector<Averager*> m_bySensor;
};

} // namespace kiloloop
