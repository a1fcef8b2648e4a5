#include "realtime/channel_link.h"

namespace kiloloop {

void ChannelLink::connect(CombinerAccess* mirror) noexcept {
    m_mirror = mirror;
    if (mirror != nullptr) m_run = mirror->runs;
}

Combiner* ChannelLink::take(Duration timeout) noexcept {
    if (m_mirror == nullptr || !m_mirror->lock.tryLockFor(timeout)) return nullptr;
    m_lock = std::unique_lock{m_mirror->lock, std::adopt_lock};
    return m_mirror->combiner;
}

void ChannelLink::prepare() noexcept {
    if (m_mirror == nullptr) return m_channel.prepare();
    if (Combiner* combiner = take(0ns)) {
        combiner->catchUp();
        if (combiner->expect(m_channel.stream().inode())) combiner->prepareOutputs();
    }
    m_lock = {};
}

bool ChannelLink::send(std::span<const float> command, const FrameOrigin& origin) noexcept {
    Combiner* combiner = take(FramePath::kMaxWait);
    if (combiner == nullptr || !combiner->expect(m_channel.stream().inode())) {
        m_lock = {};
        return false;
    }
    m_shareOfStep = combiner->publish(command, origin);
    m_sentTo = combiner;
    return true;
}

float ChannelLink::finish(MirrorDrive& drive, std::span<const float> shape, float share, const Stroke& stroke,
                          const FrameOrigin& origin) noexcept {
    Combiner* combiner = std::exchange(m_sentTo, nullptr);
    if (combiner == nullptr) return share;
    drive.giveUp(shape, share, {m_shareOfStep, combiner->cutOff(drive.command())}, stroke);
    drive.publish(origin);
    combiner->finishOwnFrame(drive.command(), origin);
    m_lock = {};
    return share * m_shareOfStep;
}

void ChannelLink::passOn() noexcept {
    if (Combiner* combiner = take(FramePath::kMaxWait)) combiner->catchUp();
    m_lock = {};
}

} // namespace kiloloop
