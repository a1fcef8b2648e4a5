#include "service/doctor.h"

#include "core/host_load.h"
#include "core/host_memory.h"
#include "core/text.h"
#include "core/threads.h"
#include "device/device_id.h"
#include "device/gpu_lock.h"

#include <linux/capability.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <set>

namespace kiloloop {
namespace {

namespace fs = std::filesystem;

const Path kCpus = "/sys/devices/system/cpu";

/// Entries vanish under /proc while it is read.
std::vector<Path> entriesOf(const Path& folder) {
    std::vector<Path> entries;
    std::error_code failure;
    for (fs::directory_iterator entry{folder, failure}; !failure && entry != fs::directory_iterator{};
         entry.increment(failure)) {
        entries.push_back(entry->path());
    }
    return entries;
}

Finding realTimePriority() {
    rlimit limit{};
    getrlimit(RLIMIT_RTPRIO, &limit);
    const bool capable = hasCapability(CAP_SYS_NICE);
    if (capable || limit.rlim_cur > 0) {
        return {"real-time priority",
                fmt::format("Allowed up to {}.", capable ? 99 : std::min<rlim_t>(limit.rlim_cur, 99)),
                {}};
    }
    return {"real-time priority", "Not allowed, so any other process can delay a loop.",
            "Add 'USER - rtprio 90' to /etc/security/limits.conf, log in again, and set 'priority'."};
}

Finding lockedMemory() {
    if (mayLockMemory()) return {"locked memory", "Allowed, so an engine keeps its pages in memory.", {}};
    return {"locked memory", "Limited, so a frame may have to wait for a page that was given to other work.",
            "Add 'USER - memlock unlimited' to /etc/security/limits.conf, and log in again."};
}

Finding governor() {
    std::set<std::string> governors;
    for (const Path& cpu : entriesOf(kCpus)) governors.insert(readSystemLine(cpu / "cpufreq/scaling_governor"));
    governors.erase("");
    if (governors.empty()) return {"governor", "This host does not show one; a virtual machine's is its host's.", {}};
    const bool fast = governors == std::set<std::string>{"performance"};
    return {"governor", fmt::format("The CPU frequency governor is {}.", fmt::join(governors, " and ")),
            fast ? "" : "Run 'cpupower frequency-set -g performance', so that cores do not slow down between frames."};
}

Finding spareCores() {
    const unsigned cores = coresWithinQuota({});
    if (cores > 2) return {"spare cores", fmt::format("Of {} cores, loops may spin on {}.", cores, cores - 2), {}};
    return {"spare cores", "There are fewer than three cores, so loops sleep between frames and may wake late.",
            "Give the engine two cores more than its loops have threads."};
}

Finding isolatedCores() {
    const std::string isolated = readSystemLine(kCpus / "isolated");
    if (!isolated.empty())
        return {"isolated cores", fmt::format("Cores {} are isolated; name them in 'cores'.", isolated), {}};
    return {"isolated cores",
            fmt::format("None of the {} cores is isolated, so loops share theirs with other work.", usableCores()),
            "Boot with isolcpus= and nohz_full= for a core for each loop, and name it in 'cores'."};
}

/// As far as this user may see.
std::set<std::string> gpuUsers() {
    std::set<std::string> users;
    for (const Path& process : entriesOf("/proc")) {
        const std::string pid = process.filename();
        if (std::isdigit(static_cast<unsigned char>(pid[0])) == 0 || pid == std::to_string(getpid())) continue;
        for (const Path& descriptor : entriesOf(process / "fd")) {
            std::error_code gone;
            if (fs::read_symlink(descriptor, gone) == "/dev/nvidia-uvm")
                users.insert(fmt::format("{} ({})", readSystemLine(process / "comm"), pid));
        }
    }
    return users;
}

void examineGpus(std::vector<Finding>& findings) {
    const GpuInventory& inventory = gpuInventory();
    if (inventory.gpus.empty()) {
        return findings.push_back(
            {"gpu", fmt::format("Loops run on the CPU: {}.", inventory.whyNone),
             "For matrices beyond a few megabytes, use an NVIDIA GPU with its driver and the CUDA toolkit."});
    }
    for (const GpuInfo& gpu : inventory.gpus) {
        const std::string name = DeviceId{gpu.index}.name();
        findings.push_back(gpu.limitsKernels
                               ? Finding{name, "It drives a display, so the resident backend is not chosen.",
                                         "Move the display to another GPU."}
                               : Finding{name, "It drives no display.", {}});
        if (const std::optional<int> engine = gpuUse(gpu).otherProcess) {
            findings.push_back({name, fmt::format("Process {} runs a loop on it.", *engine),
                                "Add further loops for this GPU to that engine."});
        }
    }
    const std::set<std::string> users = gpuUsers();
    if (users.empty()) return findings.push_back({"gpu sharing", "No other process is seen to use a GPU.", {}});
    findings.push_back({"gpu sharing", fmt::format("These use a GPU: {}.", fmt::join(users, ", ")),
                        "Keep other processes off a loop's GPU: their kernels delay it by milliseconds."});
}

void examineStreams(std::vector<Finding>& findings, const StreamFolder& folder) {
    const std::string& path = folder.path();
    if (const char* wanted = std::getenv("MILK_SHM_DIR");
        wanted != nullptr && StreamFolder::standard().path() != wanted) {
        findings.push_back(
            {"stream folder", fmt::format("MILK_SHM_DIR is {}, which is not a folder.", wanted), "Create it."});
    }
    struct statfs system{};
    statfs(path.c_str(), &system);
    if (access(path.c_str(), W_OK | X_OK) != 0) {
        findings.push_back({"stream folder", fmt::format("This user cannot create streams in {}.", path),
                            "Join the group that owns it."});
    } else if (system.f_type != TMPFS_MAGIC) {
        findings.push_back({"stream folder",
                            fmt::format("{} is on a disk, so writing a stream can wait for that.", path),
                            "Point MILK_SHM_DIR at a tmpfs, such as a folder in /dev/shm."});
    } else {
        const double free = static_cast<double>(system.f_bavail) * static_cast<double>(system.f_bsize);
        findings.push_back(
            {"stream folder", fmt::format("{} is in memory, with {} free.", path, formatBytes(free)), {}});
    }
    std::vector<std::string> barred = folder.names();
    std::erase_if(barred, [&](const std::string& name) {
        return access((Path{path} / (name + ".im.shm")).c_str(), R_OK | W_OK) == 0 || errno != EACCES;
    });
    if (barred.empty())
        return findings.push_back({"stream permissions", "This user can read and write every stream.", {}});
    findings.push_back({"stream permissions",
                        fmt::format("This user cannot both read and write {}.", fmt::join(barred, ", ")),
                        "Even a reader needs both: have their writers use mode 0660 and a group of this user's."});
}

} // namespace

std::vector<Finding> examineHost(const StreamFolder& folder) {
    std::vector<Finding> findings{realTimePriority(), lockedMemory(), governor(), spareCores(), isolatedCores()};
    examineGpus(findings);
    examineStreams(findings, folder);
    return findings;
}

} // namespace kiloloop
