#include "service/socket/engine_name.h"

#include "core/error.h"
#include "core/text.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

namespace kiloloop {

EngineName::EngineName(const std::string& name) : m_place(name) {
    // An engine that is ending removes the file, so the one that we locked may no longer be the one at that path.
    for (struct stat locked{}; locked.st_nlink == 0; fstat(m_lock.get(), &locked)) {
        m_lock = FileDescriptor{open(m_place.lockFile().c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600)};
        if (!m_lock)
            throw SetupError{fmt::format("Cannot create {}: {}.", m_place.lockFile().string(), systemMessage(errno))};
        if (flock(m_lock.get(), LOCK_EX | LOCK_NB) != 0) {
            throw SetupError{fmt::format("An engine named \"{}\" is already running.", printable(name)),
                             "Use 'kiloloop attach', or start this one with another --name."};
        }
    }
}

EngineName::~EngineName() {
    unlink(m_place.lockFile().c_str());
}

} // namespace kiloloop
