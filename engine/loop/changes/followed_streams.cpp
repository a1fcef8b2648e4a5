#include "loop/changes/followed_streams.h"
#include "controller/basis_comparison.h"
#include "core/text.h"

namespace kiloloop {
namespace {

/// From a matrix on one stream to its modes on another.
constexpr Duration kMaxPairing = 10s;

bool isHalfOfBasis(ImageKey key) {
    return key == Role::Matrix || key == Role::Modes;
}

} // namespace

void FollowedStreams::follow() {
    ImageWatcher::News news = m_loader.watcher().look(m_machine.settings());
    if (m_basisWaits && !m_loop.loopSwitch->closed()) {
        m_basisWaits = false;
        std::ranges::copy_if(news.untaken, std::back_inserter(news.fresh), [&](ImageKey key) {
            return isHalfOfBasis(key) && std::ranges::count(news.fresh, key) == 0;
        });
    }
    if (!news.fresh.empty()) takeNewFrames(news);

    const LoopSnapshot now = m_machine.snapshot();
    if (!now.running()) return;
    tellOfRemovedChannels(*now.pipeline);
    const bool streamsLost =
        (now.pipeline->telemetry.stale() || std::ranges::any_of(now.pipeline->channels, &Channel::remade) ||
         std::ranges::any_of(now.pipeline->sensors, [](const Sensor& sensor) { return sensor.light().outdated(); })) &&
        Clock::now() > m_nextRepair;
    try {
        if (news.fluxRemade || streamsLost) m_loader.apply({now.settings, now.settings, Authority::Streams}, now);
    } catch (const std::exception& error) {
        m_nextRepair = Clock::now() + 1s;
        m_loop.reporter.say(Severity::Warning, describe(error));
    }
}

void FollowedStreams::tellOfRemovedChannels(const Pipeline& pipeline) {
    for (const std::shared_ptr<Channel>& channel : pipeline.channels) {
        const std::string& name = channel->stream().name();
        if (m_loop.context.folder.has(name)) {
            m_removedChannels.erase(name);
        } else if (m_removedChannels.insert(name).second) {
            m_loop.reporter.say(Severity::Warning,
                                fmt::format("Channel \"{}\" has been removed; its last frame stays.", name));
        }
    }
}

bool FollowedStreams::awaitsHalfOfBasis() const {
    const Instant replaced = m_halfReplacedAt;
    return replaced != Instant{} && Clock::now() - replaced < kMaxPairing;
}

void FollowedStreams::swapInFrames(const std::vector<ImageKey>& keys) {
    const LoopSnapshot before = m_machine.snapshot();
    Edit edit{before.settings, before.settings, Authority::Streams};
    std::vector<std::string> names;
    for (const ImageKey key : keys) {
        edit.settings[key].image = nullptr;
        names.push_back(edit.settings.describe(key));
    }
    m_loader.apply(edit, before);
    const std::shared_ptr<const Calibration> after = m_machine.calibration();
    if (before.calibration && after) noteBasisFrames(keys, *before.calibration, *after);
    m_loop.reporter.say(Severity::Info, fmt::format("Swapped in a new frame of {}.", fmt::join(names, " and ")));
}

void FollowedStreams::noteBasisFrames(const std::vector<ImageKey>& keys, const Calibration& before,
                                      const Calibration& after) {
    const auto halves = std::ranges::count_if(keys, isHalfOfBasis);
    if (halves == 0 || std::ranges::count_if(after.settings.followed(), isHalfOfBasis) != 2) return;
    const ImageKey half = *std::ranges::find_if(keys, isHalfOfBasis);
    const bool completes = halves == 2 || (m_halfReplacedAt.load() != Instant{} && half != m_replacedHalf);
    if (completes) {
        m_halfReplacedAt = Instant{};
    } else if (compareMatrices(*before.matrix, *after.matrix).firstUnlike ||
               compareModes(*before.controller->basis, *after.controller->basis).firstUnlike) {
        m_halfReplacedAt = Clock::now();
        m_replacedHalf = half;
    }
}

void FollowedStreams::refuseFrame(ImageKey key, const std::exception& refusal) {
    const LoopSettings settings = m_machine.settings();
    const bool unsafe = dynamic_cast<const UnsafeChange*>(&refusal) != nullptr;
    const bool waits = dynamic_cast<const HalfOfBasis*>(&refusal) != nullptr && settings.isFollowed(Role::Modes);
    m_basisWaits = m_basisWaits || waits;
    // Otherwise it would come into force unannounced, once the loop had opened.
    if (unsafe && !waits) m_loader.watcher().markTaken({key});
    const std::string text = waits
                                 ? fmt::format("A new frame of {} waits for its '{}', or else until the loop is open.",
                                               settings.describe(key), key == Role::Matrix ? "modes" : "matrix")
                                 : fmt::format("Refused a new frame of {}{}; the old one stays.",
                                               settings.describe(key), unsafe ? " for a closed loop" : "");
    m_owner.call([&] { m_machine.noteRefusedFrame(key); });
    m_loop.reporter.say(Severity::Warning, text + ' ' + describe(refusal));
}

// An image that was refused alone may fit together with the next; if not, it must not hold that one up.
void FollowedStreams::takeNewFrames(const ImageWatcher::News& news) {
    std::vector<ImageKey> left = news.fresh;
    std::vector<ImageKey> basis = news.untaken;
    std::erase_if(basis, [](ImageKey key) { return !isHalfOfBasis(key); });
    const bool freshHalf = std::ranges::any_of(news.fresh, isHalfOfBasis);
    for (const std::vector<ImageKey>& together :
         {news.untaken, freshHalf && basis != news.untaken ? basis : std::vector<ImageKey>{}}) {
        if (together.size() < 2 || left.empty()) continue;
        try {
            swapInFrames(together);
            std::erase_if(left, [&](ImageKey key) { return std::ranges::count(together, key) != 0; });
        } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): each is tried alone below.
        }
    }
    for (const ImageKey key : left) {
        try {
            swapInFrames({key});
        } catch (const std::exception& refusal) {
            refuseFrame(key, refusal);
        }
    }
}

} // namespace kiloloop
