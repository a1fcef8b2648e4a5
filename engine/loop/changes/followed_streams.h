#pragma once

#include "loop/changes/change_loader.h"

namespace kiloloop {

/// Swaps in the new frames of the streams that a loop's images come from. It is for the loop's worker thread.
class FollowedStreams {
public:
    FollowedStreams(LoopShared& loop, LoopStateMachine& machine, TaskThread& owner, ChangeLoader& loader)
        : m_loop(loop), m_machine(machine), m_owner(owner), m_loader(loader) {}

    /// Call often. It also makes anew those of the loop's own streams that have been removed.
    void follow();
    /// Any thread. Whether a matrix or its modes have just been replaced by ones unlike them, and the other half has
    /// yet to follow.
    [[nodiscard]] bool awaitsHalfOfBasis() const;

private:
    void takeNewFrames(const ImageWatcher::News& news);
    void tellOfRemovedChannels(const Pipeline& pipeline);
    void swapInFrames(const std::vector<ImageKey>& keys);
    void noteBasisFrames(const std::vector<ImageKey>& keys, const Calibration& before, const Calibration& after);
    void refuseFrame(ImageKey key, const std::exception& refusal);

    LoopShared& m_loop;
    LoopStateMachine& m_machine;
    TaskThread& m_owner;
    ChangeLoader& m_loader;
    /// Whether a stream's matrix or modes wait for their other half, or else for the loop to open.
    bool m_basisWaits = false;
    std::atomic<Instant> m_halfReplacedAt{};
    ImageKey m_replacedHalf = Role::Matrix;
    Instant m_nextRepair;
    std::set<std::string> m_removedChannels;
};

} // namespace kiloloop
