#pragma once

#include "stream/create_stream.h"
#include "stream/stream_writer.h"

/// Streams that are kiloloop's to make anew, such as telemetry rings. Each is marked with its plan's role.
namespace kiloloop {

/// Throws if the name is that of a stream with another role, or none.
void requireOwnStream(const StreamFolder& folder, const std::string& name, std::string_view role);

/// Gives it reserved. One that fits is kept, so that its readers go on.
std::unique_ptr<StreamWriter> openOwnStream(const StreamFolder& folder, const std::string& name, const StreamPlan& plan,
                                            const StreamStyle& style);

/// Makes it anew, for others to write. It is nobody else's to make while the result lives.
std::unique_ptr<StreamWriter> remakeOwnStream(const StreamFolder& folder, const std::string& name,
                                              const StreamPlan& plan, const StreamStyle& style);

bool fitsPlan(const Stream& stream, const StreamPlan& plan);

} // namespace kiloloop
