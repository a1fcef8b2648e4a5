#pragma once

#include "sensor/sensor_input.h"
#include "stream/stream_writer.h"

namespace kiloloop {

/// The streams that a loop is attached to. They stay the same while one pipeline takes the place of another.
struct Ports {
    /// Gives back the semaphore and the locks at once, though others may keep the mappings for a while.
    void letGo() const noexcept {
        for (const auto& input : inputs) input->reader.giveBackSemaphore();
        output->unreserve();
        if (volts) volts->unreserve();
    }

    std::vector<std::unique_ptr<SensorInput>> inputs;
    std::unique_ptr<StreamWriter> output;
    /// Null unless a mirror with channels has that second output.
    std::unique_ptr<StreamWriter> volts;
};

} // namespace kiloloop
