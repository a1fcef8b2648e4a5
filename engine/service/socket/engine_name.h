#pragma once

#include "core/file_descriptor.h"
#include "service/socket/socket_path.h"

namespace kiloloop {

/// The claim on an engine's name, which ends with the process, however that ends.
class EngineName {
public:
    /// Throws if another engine has it.
    explicit EngineName(const std::string& name);
    EngineName(const EngineName&) = delete;
    EngineName& operator=(const EngineName&) = delete;
    ~EngineName();

    const SocketPath& place() const { return m_place; }

private:
    SocketPath m_place;
    FileDescriptor m_lock;
};

} // namespace kiloloop
