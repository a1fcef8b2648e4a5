#pragma once

#include "core/file_descriptor.h"

#include <QString>

namespace kiloloop::test {

/// A connection to the socket of the engine named "default". Unlike a session's, it lasts beyond one request.
FileDescriptor connectToEngine();

/// Reads that many answers, and gives the last.
QString answerOn(const FileDescriptor& client, int answers = 1);

/// Sends a request, and gives its answer.
QString askOn(const FileDescriptor& client, const std::string& request);

} // namespace kiloloop::test
