#pragma once

#include "service/engine.h"
#include <list>
#include <map>

namespace kiloloop {

struct SaveOptions {
    Overwrite overwrite = Overwrite::Refuse;
    /// Whether followed streams are copied too.
    bool freeze = false;
};

/// What the engine runs now. With `freeze`, the images that are read with each frame are as they stand.
Configuration configurationOf(Engine& engine, bool freeze);

/// Files that are written beside each other, and take their names together. Among them are configurations, with a copy
/// of every image that those use.
class SavedFiles {
public:
    SavedFiles(Engine& engine, SaveOptions options) : m_engine(engine), m_options(options) {}

    /// A configuration that uses this very image will name that file, and make no copy of it.
    void addImage(const Path& file, const Image& image);
    void addText(const Path& file, std::string_view text);
    /// No copy of an image replaces a file, since an older configuration may use it.
    void addConfiguration(const Path& file, const Configuration& configuration);
    void commit();

private:
    std::string copyOf(const Path& configuration, const std::string& owner, std::string_view key, const Image& image);

    Engine& m_engine;
    SaveOptions m_options;
    std::list<StagedFile> m_staged;
    std::map<const Image*, std::string> m_names;
};

void saveConfiguration(Engine& engine, const Path& file, SaveOptions options);

} // namespace kiloloop
