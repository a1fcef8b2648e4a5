#pragma once

#include "mvm/resident/exchange.cuh"

/// How the blocks start together, hear of each frame, and leave. Block 0 leads: only it listens to the host's
/// doorbell, and only it decides to leave, which it does between two bands. Every result is the whole block's.
namespace kiloloop::resident {

__device__ inline bool leading() {
    return blockIdx.x == 0;
}

/// What a block remembers from one wait to the next.
struct WaitState {
    /// Set once the block is to end, for its threads that wait for something else.
    volatile bool leaving;
    /// A launch that was made for a band does it before it leaves. Otherwise, on a GPU that other processes keep busy,
    /// every launch could be asked to leave before it had begun.
    bool owesBand;
    /// Of the terms in its workspace.
    std::uint32_t termsVersion;
};

__device__ inline WaitState& waitState() {
    __shared__ WaitState state;
    return state;
}

/// Clears what the blocks share, and waits until all of them are on the GPU and have done so.
__device__ inline bool joinGrid(const Launch& launch) {
    clearPartials(launch.matrix, launch.plan.matrix);
    clearPartials(launch.modes, launch.plan.modes);
    if (threadIdx.x == 0) launch.partialLight[blockIdx.x] = 0;
    if (threadIdx.x == 0) waitState() = {false, launch.owesBand, 0};
    if (threadIdx.x == 0 && leading())
        *launch.gridSync = {.relay = Doorbell::of(launch.lastTicket, 0), .acknowledgements = 0};
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0) storeFresh(launch.joined + blockIdx.x, launch.number);
    bool everyone = true;
    for (unsigned block = threadIdx.x; block < gridDim.x; block += kThreads) {
        for (Timeout timeout; everyone && loadFresh(launch.joined + block) != launch.number;) {
            everyone = !(timeout.due() && timeout.passed(kTimeoutNanoseconds));
        }
    }
    __threadfence();
    return __syncthreads_and(everyone) != 0;
}

__device__ inline void writeExitRecord(const Launch& launch, std::uint32_t lastTicket) {
    if (!leading() || threadIdx.x != 0) return;
    storeFresh(&launch.gridSync->relay.signal, Signal{lastTicket, 1});
    storeFresh(&launch.mailbox->exitRecord, ExitRecord{launch.number, lastTicket});
}

/// One look at the doorbell or the relay. Its `leave` is not 0 if this block is to end now.
__device__ inline Doorbell listen(const Launch& launch, std::uint32_t lastTicket, Timeout& timeout) {
    Doorbell current = acquireDoorbell(leading() ? &launch.mailbox->doorbell : &launch.gridSync->relay);
    Signal& heard = current.signal;
    // The others finish whatever the leader has taken; the host's next band after a `leave` is for the next launch.
    const bool taken = (heard.ticket & ~kPlaceMask) == ticketAfter(lastTicket, 0);
    heard.leave = leading() ? heard.leave >= launch.number && !waitState().owesBand : heard.leave != 0 && !taken;
    if (timeout.due() && timeout.passed(leading() ? kIdleNanoseconds : kTimeoutNanoseconds)) heard.leave = 1;
    return current;
}

/// Waits until there is a new band, or this block is to end, or its terms are out of date.
__device__ inline Doorbell awaitNews(const Launch& launch, std::uint32_t lastTicket, std::uint32_t termsVersion,
                                     Timeout& timeout) {
    for (;;) {
        Doorbell next = listen(launch, lastTicket, timeout);
        if (next.signal.leave != 0) return next;
        if (!next.whole()) continue;
        if (next.signal.ticket == lastTicket && (!launch.control || next.termsVersion() == termsVersion)) continue;
        if (leading()) relayDoorbell(&launch.gridSync->relay, next);
        return next;
    }
}

/// Pulling: waits for the band after `doorbell`, and replaces it. Meanwhile the first warp keeps the controller's terms
/// up to date, so that they do not share the bus with the pixels.
__device__ inline bool awaitDoorbell(const Launch& launch, Doorbell& doorbell, float* workspace) {
    __shared__ Doorbell heard;
    WaitState& state = waitState();
    Timeout timeout;
    for (bool waiting = threadIdx.x < kLanes; waiting;) {
        const std::uint32_t held = state.termsVersion;
        __syncwarp();
        if (threadIdx.x == 0) {
            heard = awaitNews(launch, doorbell.signal.ticket, held, timeout);
            state.leaving = heard.signal.leave != 0;
            state.termsVersion = heard.termsVersion();
        }
        __syncwarp();
        waiting = heard.signal.leave == 0 && heard.signal.ticket == doorbell.signal.ticket;
        if (!launch.control || heard.termsVersion() == held) continue;
        const BlockRange modes{launch.plan.matrix.rows, launch.plan.matrix.rowsPerBlock};
        auto* terms = reinterpret_cast<ModeTerms*>(workspace + launch.plan.workspace.terms);
#pragma unroll 1
        for (int i = threadIdx.x; i < modes.count; i += kLanes) terms[i] = loadFresh(launch.terms + modes.first + i);
    }
    __syncthreads();
    if (heard.signal.leave != 0) return false;
    doorbell = heard;
    return true;
}

/// Pushing: waits until every word of this block's input bears the next ticket's tag, and leaves them in `vector`.
__device__ inline bool awaitPushed(const Launch& launch, Doorbell& doorbell, float* vector) {
    const BlockRange columns{launch.plan.matrix.columns, launch.plan.matrix.columnsPerBlock};
    const std::uint32_t ticket = ticketAfter(doorbell.signal.ticket, kCalibrated);
    for (Timeout timeout;;) {
        bool arrived = true;
        for (int i = threadIdx.x; i < columns.count; i += kThreads) {
            const std::uint32_t word = __float_as_uint(loadFresh(launch.calibrated + columns.first + i));
            arrived = arrived && ((word ^ (ticket >> kPlaceBits)) & 1) == 0;
            vector[i] = untagged(word);
        }
        const bool told =
            threadIdx.x == kThreads - 1 && listen(launch, doorbell.signal.ticket, timeout).signal.leave != 0;
        if (__syncthreads_and(arrived && !told) != 0) break;
        if (__syncthreads_or(told) != 0) return false;
    }
    doorbell = Doorbell::of(ticket, 0);
    return true;
}

/// The same where the doorbell is needed too. The two cross the bus side by side.
__device__ inline bool awaitPushedAndDoorbell(const Launch& launch, Doorbell& doorbell, float* vector) {
    const BlockRange columns{launch.plan.matrix.columns, launch.plan.matrix.columnsPerBlock};
    const std::uint32_t tag = ticketAfter(doorbell.signal.ticket, 0) >> kPlaceBits;
#pragma unroll 1
    for (int i = threadIdx.x - kLanes; i >= 0 && i < columns.count; i += kThreads - kLanes) {
        std::uint32_t word = 0;
        do {
            word = __float_as_uint(loadFresh(launch.calibrated + columns.first + i));
        } while (((word ^ tag) & 1) != 0 && !waitState().leaving);
        vector[i] = untagged(word);
    }
    return awaitDoorbell(launch, doorbell, vector);
}

/// Counts this block among `blocks`. The answer comes slowly, so `acknowledge` can be left until it is there.
__device__ inline bool lastOf(const Launch& launch, unsigned blocks) {
    return threadIdx.x == 0 && blockIdx.x < blocks &&
           atomicInc(&launch.gridSync->acknowledgements, blocks - 1) == blocks - 1;
}

__device__ inline void acknowledge(const Launch& launch, bool last, Exchange exchange) {
    if (last) storeFresh(&launch.mailbox->acknowledged, exchange.ticket);
}

} // namespace kiloloop::resident
