#include "stream/stream_folder.h"

#include "core/error.h"
#include "core/text.h"

#include <algorithm>
#include <cstdlib>

namespace kiloloop {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSuffix = ".im.shm";
constexpr int kMaxLinks = 40;
constexpr std::string_view kSharedMemory = "/dev/shm";

std::string makeTemporaryFolder() {
    std::string pattern = fmt::format("{}/kiloloop-XXXXXX", kSharedMemory);
    if (mkdtemp(pattern.data()) == nullptr) {
        throw Error{fmt::format("Cannot make a folder in {}: {}.", kSharedMemory, systemMessage(errno))};
    }
    return pattern;
}

} // namespace

void requireStreamName(std::string_view name) {
    if (name.empty() || name.size() > kMaxStreamName || name.find('/') != std::string_view::npos ||
        printable(name) != name || name.ends_with(kSuffix)) {
        throw SetupError{
            fmt::format("\"{}\" cannot be a stream's name.", printable(name.substr(0, 2 * kMaxStreamName))),
            fmt::format("Use 1 to {} bytes, with no '/' and without \"{}\".", kMaxStreamName, kSuffix)};
    }
}

StreamFolder StreamFolder::standard() {
    std::error_code ignored;
    for (const char* candidate : {static_cast<const char*>(std::getenv("MILK_SHM_DIR")), "/milk/shm"}) {
        if (candidate != nullptr && fs::is_directory(candidate, ignored)) return StreamFolder{candidate};
    }
    return StreamFolder{"/tmp"};
}

Path StreamFolder::fileOf(std::string_view stream) const {
    requireStreamName(stream);
    return Path{m_path} / fmt::format("{}{}", stream, kSuffix);
}

Path StreamFolder::resolvedFileOf(std::string_view stream) const {
    Path file = fileOf(stream);
    std::error_code ignored;
    for (int links = 0; links < kMaxLinks && fs::is_symlink(file, ignored); ++links) {
        file = file.parent_path() / fs::read_symlink(file, ignored);
    }
    return fs::weakly_canonical(file.parent_path(), ignored) / file.filename();
}

bool StreamFolder::has(std::string_view stream) const {
    std::error_code ignored;
    return fs::exists(fileOf(stream), ignored);
}

std::vector<std::string> StreamFolder::names() const {
    std::vector<std::string> found;
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator{m_path, ignored}) {
        std::string name = entry.path().filename();
        if (!name.ends_with(kSuffix)) continue;
        name.resize(name.size() - kSuffix.size());
        if (!name.ends_with("_tmpcreate")) found.push_back(std::move(name));
    }
    std::ranges::sort(found);
    return found;
}

std::string StreamFolder::semaphoreStem(std::string_view headerName) const {
    std::string stem = fmt::format("{}.{}_sem", m_path, headerName);
    std::ranges::replace(stem, '/', '.');
    return stem;
}

TemporaryStreamFolder::TemporaryStreamFolder() : m_folder(makeTemporaryFolder()) {}

TemporaryStreamFolder::~TemporaryStreamFolder() {
    std::error_code ignored;
    fs::remove_all(m_folder.path(), ignored);
    std::string semaphores = "sem." + m_folder.path() + '.';
    std::ranges::replace(semaphores, '/', '.');
    for (const fs::directory_entry& entry : fs::directory_iterator{kSharedMemory, ignored}) {
        if (entry.path().filename().string().starts_with(semaphores)) fs::remove(entry, ignored);
    }
}

} // namespace kiloloop
