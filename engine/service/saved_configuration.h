#pragma once

#include "service/engine.h"

namespace kiloloop {

struct SaveOptions {
    Overwrite overwrite = Overwrite::Refuse;
    /// Whether copies take the place of followed streams.
    bool freeze = false;
};

/// Saves what is in force, with a copy of each image beside the file. Nothing is written unless all of it may be.
void saveConfiguration(Engine& engine, const Path& file, SaveOptions options);

} // namespace kiloloop
