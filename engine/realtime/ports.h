#pragma once

#include "ranks/remote_input.h"

namespace kiloloop {

/// The streams that a loop is attached to. They stay the same while one pipeline takes the place of another.
struct Ports {
    /// Gives back the semaphore and the locks at once, though others may keep the mappings for a while.
    void release() const noexcept {
        for (std::size_t i = 0; i < inputs.size(); ++i) {
            if (inputs[i]) inputs[i]->reader.giveBackSemaphore();
            if (remote[i]) remote[i]->release();
        }
        output->unreserve();
        if (volts) volts->unreserve();
    }

    /// Throws, naming it, if the rank of a sensor is silent.
    void requireRanks() const {
        for (const auto& each : remote) {
            if (each && each->link().silent()) each->link().refuseAsSilent();
        }
    }
    /// As `RemoteInput::wantPixels`, for each.
    [[nodiscard]] std::vector<std::shared_ptr<void>> wantPixels() const {
        std::vector<std::shared_ptr<void>> requests;
        for (const auto& each : remote) requests.push_back(each ? each->wantPixels() : nullptr);
        return requests;
    }

    /// For each sensor, one of these is null: its camera is either read here, or by another rank.
    std::vector<std::unique_ptr<SensorInput>> inputs;
    std::vector<std::shared_ptr<RemoteInput>> remote;
    std::unique_ptr<StreamWriter> output;
    /// Null unless a mirror with channels has that second output.
    std::unique_ptr<StreamWriter> volts;
};

} // namespace kiloloop
