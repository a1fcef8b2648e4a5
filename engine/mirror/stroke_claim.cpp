#include "mirror/stroke_claim.h"

#include "core/clock.h"
#include "core/error.h"
#include "core/text.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <fstream>
#include <functional>
#include <optional>
#include <sstream>

namespace kiloloop {
namespace {

constexpr std::string_view kClaimPrefix = ".kiloloop-stroke-";

std::optional<ClaimedStroke> readLiveClaim(const Path& file) {
    const FileDescriptor probe{open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    if (!probe) return {};
    if (flock(probe.get(), LOCK_SH | LOCK_NB) == 0) {
        unlink(file.c_str());
        return {};
    }
    std::array<std::string, 4> lines;
    std::ifstream text{file};
    for (std::string& line : lines) std::getline(text, line);
    if (!text) return {};
    std::vector<Bounds> cells;
    for (std::string low, high; text >> low >> high;)
        cells.push_back({std::strtof(low.c_str(), nullptr), std::strtof(high.c_str(), nullptr)});
    if (cells.empty()) return {};
    ClaimedStroke claim{lines[0], lines[1], cells.size() == 1 ? Stroke{cells[0]} : Stroke{cells}, {}, lines[3] == "1"};
    std::istringstream channels{lines[2]};
    for (std::string channel; std::getline(channels, channel, '/');) claim.channels.push_back(channel);
    return claim;
}

std::vector<ClaimedStroke> liveClaims(const StreamFolder& folder,
                                      const std::function<bool(const ClaimedStroke&)>& wanted) {
    std::vector<ClaimedStroke> claims;
    for (const auto& entry : std::filesystem::directory_iterator{folder.path()}) {
        if (!entry.path().filename().string().starts_with(kClaimPrefix)) continue;
        if (const std::optional<ClaimedStroke> claim = readLiveClaim(entry.path()); claim && wanted(*claim))
            claims.push_back(*claim);
    }
    return claims;
}

} // namespace

StrokeClaim::StrokeClaim(const StreamFolder& folder, ClaimedStroke claimed) : m_claimed(std::move(claimed)) {
    static std::atomic<unsigned> serial{0};
    // The time tells apart processes of one number in different containers.
    m_file = Path{folder.path()} /
             fmt::format("{}{}-{}-{}", kClaimPrefix, getpid(), Clock::now().time_since_epoch().count(), serial++);
    // It takes its name once it is locked, or a reader might remove it.
    StagedFile staged{m_file, Overwrite::Allow};
    m_lock = FileDescriptor{open(staged.path().c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
    std::string text = fmt::format("{}\n{}\n{}\n{:d}\n", m_claimed.loop, m_claimed.stream,
                                   fmt::join(m_claimed.channels, "/"), m_claimed.controlled);
    for (std::size_t cell = 0; cell < std::max<std::size_t>(m_claimed.stroke.cells().size(), 1); ++cell)
        text += fmt::format("{:a} {:a}\n", m_claimed.stroke.at(cell).low, m_claimed.stroke.at(cell).high);
    if (!m_lock || fchmod(m_lock.get(), 0644) != 0 || flock(m_lock.get(), LOCK_EX | LOCK_NB) != 0 ||
        write(m_lock.get(), text.data(), text.size()) != std::ssize(text)) {
        throw SetupError{fmt::format("Cannot note the loop's stroke in {}: {}.", folder.path(), systemMessage(errno)),
                         "Check the folder's permissions and free space."};
    }
    staged.commit();
}

StrokeClaim::~StrokeClaim() {
    unlink(m_file.c_str());
}

std::vector<ClaimedStroke> claimsOn(const StreamFolder& folder, const std::string& stream) {
    return liveClaims(folder, [&](const ClaimedStroke& claim) {
        return folder.resolvedFileOf(claim.stream) == folder.resolvedFileOf(stream);
    });
}

std::vector<ClaimedStroke> claimsThrough(const StreamFolder& folder, const std::string& channel) {
    const auto isIt = [&](const std::string& name) {
        return folder.resolvedFileOf(name) == folder.resolvedFileOf(channel);
    };
    return liveClaims(folder, [&](const ClaimedStroke& claim) { return std::ranges::any_of(claim.channels, isIt); });
}

} // namespace kiloloop
