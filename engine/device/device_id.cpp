#include "device/device_id.h"

#include "core/error.h"
#include "core/text.h"
#include "device/gpu_lock.h"
#include "device/inventory.h"

#include <charconv>

namespace kiloloop {

DeviceId DeviceId::parse(std::string_view text) {
    std::string word = lowercase(text);
    std::erase(word, ' ');
    if (word == "cpu") return {};
    const char* end = word.data() + word.size();
    int index = -1;
    if (std::from_chars(word.data() + (word.starts_with("gpu") ? 3 : 0), end, index).ptr != end || index < 0) {
        throw SetupError{fmt::format("\"{}\" is not a device.", printable(text)), "Use cpu, gpu0, gpu1 and so on."};
    }
    return {index};
}

std::string DeviceId::name() const {
    return gpu ? fmt::format("gpu{}", *gpu) : "cpu";
}

void DeviceId::requirePresent() const {
    if (!gpu) return;
    const GpuInventory& inventory = gpuInventory();
    if (static_cast<std::size_t>(*gpu) < inventory.gpus.size()) return;
    const std::string reason =
        inventory.gpus.empty() ? inventory.whyNone : fmt::format("the last is gpu{}", inventory.gpus.size() - 1);
    throw SetupError{fmt::format("There is no device {}: {}.", name(), reason),
                     "Choose one that 'kiloloop devices' lists."};
}

std::vector<DeviceId> parseDevices(std::string_view list) {
    std::vector<DeviceId> devices;
    for (std::size_t from = 0; from <= list.size();) {
        const std::size_t to = std::min(list.find(',', from), list.size());
        devices.push_back(DeviceId::parse(list.substr(from, to - from)));
        from = to + 1;
    }
    return devices;
}

std::vector<std::string> namesOf(std::span<const DeviceId> devices) {
    std::vector<std::string> names;
    for (const DeviceId& device : devices) names.push_back(device.name());
    return names;
}

std::vector<DeviceId> devicesForJob(std::vector<DeviceId> named) {
    for (const DeviceId& device : named) device.requirePresent();
    if (!named.empty()) return named;
    for (const GpuInfo& gpu : gpuInventory().gpus) {
        if (!gpuUse(gpu).any()) named.push_back({gpu.index});
    }
    if (named.empty()) named.emplace_back();
    return named;
}

} // namespace kiloloop
