#include "ranks/transport.h"

namespace kiloloop {

bool builtWithMpi() {
    return false;
}

std::shared_ptr<Transport> joinRanks() {
    return nullptr;
}

} // namespace kiloloop
