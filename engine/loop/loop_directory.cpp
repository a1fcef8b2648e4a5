#include "loop/loop_directory.h"

#include <algorithm>

namespace kiloloop {

void LoopDirectory::enter(const std::shared_ptr<LoopSwitch>& loop, const std::shared_ptr<CombinerAccess>& access,
                          const LoopSettings& settings) {
    const std::scoped_lock lock{m_mutex};
    const auto known = std::ranges::find(m_entries, loop, &Entry::loopSwitch);
    (known != m_entries.end() ? *known : m_entries.emplace_front()) = Entry{loop,
                                                                            access,
                                                                            settings.wiring,
                                                                            settings.writtenStreams(),
                                                                            settings.follows,
                                                                            static_cast<bool>(settings[Role::Modes])};
}

void LoopDirectory::remove(const LoopSwitch& loop) {
    const std::scoped_lock lock{m_mutex};
    m_entries.remove_if([&](const Entry& entry) { return entry.loopSwitch.get() == &loop; });
}

const LoopDirectory::Entry& LoopDirectory::entryOf(const LoopSwitch& loop) const {
    return *std::ranges::find(m_entries, &loop, [](const Entry& entry) { return entry.loopSwitch.get(); });
}

std::vector<const LoopDirectory::Entry*> LoopDirectory::upstreamOf(const StreamFolder& folder,
                                                                   const Entry& loop) const {
    std::vector<const Entry*> chain{&loop};
    for (std::size_t next = 0; next < chain.size(); ++next) {
        if (next > 0 && chain[next]->controls()) continue;
        for (const std::string& name : chain[next]->wiring.inputs) {
            const Entry* writer = writerOf(folder, name);
            if (writer != nullptr && std::ranges::count(chain, writer) == 0) chain.push_back(writer);
        }
    }
    chain.erase(chain.begin());
    return chain;
}

const LoopDirectory::Entry* LoopDirectory::writerOf(const StreamFolder& folder, const std::string& stream) const {
    const Path file = folder.resolvedFileOf(stream);
    const auto writer = std::ranges::find_if(m_entries, [&](const Entry& entry) {
        return std::ranges::any_of(entry.written,
                                   [&](const std::string& name) { return folder.resolvedFileOf(name) == file; });
    });
    return writer != m_entries.end() ? &*writer : nullptr;
}

LoopDirectory::Followed LoopDirectory::leaderOf(const StreamFolder& folder, const Entry& loop) const {
    const std::vector<const Entry*> upstream = upstreamOf(folder, loop);
    const auto feeder = std::ranges::find_if(upstream, &Entry::controls);
    const std::string source = feeder != upstream.end() ? (*feeder)->wiring.name : "";
    const std::string name = loop.follows.value_or(source);
    const auto leader = std::ranges::find_if(
        m_entries, [&](const Entry& entry) { return entry.controls() && entry.wiring.name == name; });
    return {name, leader != m_entries.end() ? leader->loopSwitch : nullptr, !source.empty()};
}

LoopDirectory::Followed LoopDirectory::leaderOf(const StreamFolder& folder, const LoopSwitch& loop) const {
    const std::scoped_lock lock{m_mutex};
    return leaderOf(folder, entryOf(loop));
}

LoopDirectory::Combining LoopDirectory::mirrorWithChannel(const StreamFolder& folder, const std::string& stream) const {
    const std::scoped_lock lock{m_mutex};
    const auto isStream = [&](const std::string& channel) {
        return folder.resolvedFileOf(channel) == folder.resolvedFileOf(stream);
    };
    const auto mirror = std::ranges::find_if(m_entries, [&](const Entry& entry) {
        return entry.wiring.stages().sumsChannels() && std::ranges::any_of(entry.wiring.inputs, isStream);
    });
    return mirror != m_entries.end() ? Combining{mirror->wiring.name, mirror->combinerAccess} : Combining{};
}

void LoopDirectory::openFollowers(const StreamFolder& folder, const LoopSwitch& loop) const {
    const std::scoped_lock lock{m_mutex};
    std::vector<const LoopSwitch*> opened{&loop};
    for (std::size_t next = 0; next < opened.size(); ++next) {
        for (const Entry& entry : m_entries) {
            if (!entry.loopSwitch->closed() || leaderOf(folder, entry).loopSwitch.get() != opened[next]) continue;
            entry.loopSwitch->open(OpenReason::LeaderOpened);
            opened.push_back(entry.loopSwitch.get());
        }
    }
}

std::vector<std::string> LoopDirectory::withFeeders(const StreamFolder& folder, const std::string& name) const {
    const std::scoped_lock lock{m_mutex};
    std::vector<std::string> names{name};

    for (std::size_t next = 0; next < names.size(); ++next) {
        const auto reader =
            std::ranges::find(m_entries, names[next], [](const Entry& entry) { return entry.wiring.name; });
        if (reader == m_entries.end()) continue;
        for (const Entry* entry : upstreamOf(folder, *reader)) {
            if (std::ranges::count(names, entry->wiring.name) == 0) names.push_back(entry->wiring.name);
        }
    }
    return names;
}

void LoopDirectory::observe(const std::string& name, const std::shared_ptr<LoopObserver>& observer) {
    const std::scoped_lock lock{m_mutex};
    std::erase_if(m_observers, [](const auto& each) { return each.second.expired(); });
    m_observers.emplace_back(name, observer);
}

std::vector<std::shared_ptr<LoopObserver>> LoopDirectory::observersOf(const StreamFolder& folder,
                                                                      const std::string& name) const {
    std::unique_lock lock{m_mutex};
    const auto all = m_observers;
    lock.unlock();
    std::vector<std::shared_ptr<LoopObserver>> concerned;
    for (const auto& [observed, weak] : all) {
        std::shared_ptr<LoopObserver> observer = weak.lock();
        if (observer && std::ranges::count(withFeeders(folder, observed), name) != 0)
            concerned.push_back(std::move(observer));
    }
    return concerned;
}

std::string LoopDirectory::closedLoopThrough(const StreamFolder& folder, const LoopSwitch& loop) const {
    const std::scoped_lock lock{m_mutex};
    const Entry& own = entryOf(loop);
    if (own.combinerAccess->running()) return own.wiring.name;
    if (own.controls()) return loop.closed() ? own.wiring.name : "";
    for (const Entry& other : m_entries) {
        if (!other.loopSwitch->closed()) continue;
        const bool expandsItsCommand =
            own.wiring.stages().expands() && !other.hasModes &&
            folder.resolvedFileOf(own.wiring.inputs[0]) == folder.resolvedFileOf(other.wiring.output);
        if (expandsItsCommand || std::ranges::count(upstreamOf(folder, other), &own) != 0) return other.wiring.name;
    }
    return {};
}

} // namespace kiloloop
