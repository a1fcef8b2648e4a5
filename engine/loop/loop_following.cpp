#include "loop/loop.h"

#include "core/error.h"
#include "core/text.h"

#include <algorithm>

namespace kiloloop {
namespace {

/// From a matrix on one stream to its modes on another.
constexpr Duration kLongestPairing = 10s;

} // namespace

bool Loop::takeNewFrames(std::vector<Role> roles) {
    // The matrix that goes with new modes must wait with them.
    if (m_heldBack) std::erase_if(roles, [](Role role) { return role == Role::Modes || role == Role::Matrix; });
    if (roles.empty()) return true;
    const ImageSource matrix = m_settings[Role::Matrix];
    LoopSettings settings = m_settings;
    std::vector<std::string> names;
    for (const Role role : roles) {
        settings[role].image = nullptr;
        names.push_back(settings.describe(role));
    }
    try {
        replaceSettings(std::move(settings), fmt::format("Swapped in a new frame of {}.", fmt::join(names, " and ")),
                        [&] {
                            if (std::ranges::count(roles, Role::Modes) != 0)
                                throw SetupError{"The loop was closed meanwhile."};
                        });
    } catch (const std::exception& error) {
        m_reporter.say(Severity::Warning, fmt::format("Refused a new frame of {}; the old one stays. {}",
                                                      fmt::join(names, " and "), describe(error)));
        return false;
    }
    if (matrix.image != m_settings[Role::Matrix].image && m_switch.closed() &&
        m_settings[Role::Modes].kind == ImageSource::Kind::Stream) {
        m_replacedMatrix = matrix;
        m_matrixReplacedAt = Clock::now();
    }
    return true;
}

// Two streams cannot change at once. A matrix that came just before the modes was made for them, not for the old ones.
void Loop::holdBackBasis() {
    m_reporter.say(Severity::Warning, "New 'modes' from a stream are not taken until the loop is open.");
    if (!m_replacedMatrix || m_replacedMatrix.where != m_settings[Role::Matrix].where) return;
    LoopSettings settings = m_settings;
    settings[Role::Matrix] = std::exchange(m_replacedMatrix, {});
    m_watcher.mark({Role::Matrix}, false);
    apply(std::move(settings), [] {});
    dropUndo(); // It would bring that matrix back.
    m_reporter.say(Severity::Info, "Went back to the matrix that goes with the modes in force.");
}

void Loop::followStreams() {
    const ImageWatcher::News news = m_watcher.look(m_settings);
    const bool wasHeldBack =
        std::exchange(m_heldBack, std::ranges::count(news.untaken, Role::Modes) != 0 && m_switch.closed());
    if (Clock::now() - m_matrixReplacedAt > kLongestPairing) m_replacedMatrix = {};
    // An image that was refused alone may fit together with the next; if not, it must not hold that one up.
    if ((!news.fresh.empty() || (wasHeldBack && !m_heldBack)) && !takeNewFrames(news.untaken) &&
        news.fresh != news.untaken) {
        takeNewFrames(news.fresh);
    }
    const bool ringsLost = (m_rig->telemetry.stale() || m_rig->light.outdated()) && Clock::now() > m_nextAttempt;
    try {
        if (m_heldBack && !wasHeldBack) holdBackBasis();
        if (news.fluxRemade || ringsLost) apply(m_settings, [] {});
    } catch (const std::exception& error) {
        m_nextAttempt = Clock::now() + 1s;
        m_reporter.say(Severity::Warning, describe(error));
    }
}

} // namespace kiloloop
