#pragma once

#include "loop/state_machine.h"

namespace kiloloop {

/// The operator's commands to a control loop's mirror, on the loop's owner thread. The loop holds the right to drive
/// only while it is closed, so that `measure` can work while it is open.
class MirrorCommands {
public:
    MirrorCommands(LoopShared& loop, const LoopStateMachine& machine) : m_loop(loop), m_machine(machine) {}

    /// `awaitsHalfOfBasis` is for when a followed matrix or its modes are known to be on their way.
    void close(Instant askedAt, bool forced, bool awaitsHalfOfBasis);
    /// After the switch has been opened: returns once nothing more is written to the mirror.
    void finishOpening();
    /// False, doing nothing, if the loop is not running.
    [[nodiscard]] bool zero();
    /// Call often: the interlocks open the loop on the frame thread, which cannot give up a lock.
    void releaseIdleMirror();
    /// Call often: a mirror may be added for a channel on which the loop is already closed.
    void joinNewMirror();

private:
    LoopDirectory::Combining mirrorOf(const Attachment& attachment) const;
    void takeMirror(Attachment& attachment);
    void closeOn(Attachment& attachment, const CloseRequest& request, const std::string& leader,
                 bool awaitsHalfOfBasis);

    LoopShared& m_loop;
    const LoopStateMachine& m_machine;
    /// Keeps alive the switch of the loop that this one follows. Changes only while this one is open.
    std::shared_ptr<const LoopSwitch> m_leader;
};

/// Sends the offset to the mirror of a loop that is not running. It needs nothing else, since whatever is missing may
/// be why the mirror must be zeroed. `lastOffset` may be null. Any thread.
void zeroUnattached(const StreamFolder& folder, const LoopSnapshot& loop, const LiveOffset* lastOffset);

} // namespace kiloloop
