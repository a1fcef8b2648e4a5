#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kiloloop {

struct DeviceId {
    /// Nothing for the CPU.
    std::optional<int> gpu;

    /// Reads "cpu", "gpu0" or a GPU's bare number, in any case.
    static DeviceId parse(std::string_view text);
    std::string name() const;
    /// Throws, with the reason, if this machine lacks it.
    void requirePresent() const;

    bool operator==(const DeviceId&) const = default;
};

/// Reads a list such as "gpu0, cpu".
std::vector<DeviceId> parseDevices(std::string_view list);
std::vector<std::string> namesOf(std::span<const DeviceId> devices);

/// The devices for a job: those named, or else every GPU that runs no loop, or else the CPU.
std::vector<DeviceId> devicesForJob(std::vector<DeviceId> named);

} // namespace kiloloop
