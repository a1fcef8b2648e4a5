#include "core/files.h"

#include "core/error.h"
#include "core/file_descriptor.h"
#include "core/text.h"

#include <fcntl.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <fstream>

namespace kiloloop {

namespace fs = std::filesystem;

namespace {

int moveIntoPlace(const Path& from, const Path& to, Overwrite overwrite) {
    const int result =
        renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), overwrite == Overwrite::Refuse ? RENAME_NOREPLACE : 0);
    return result != 0 && errno == EINVAL ? link(from.c_str(), to.c_str()) : result; // NFS lacks that flag.
}

} // namespace

void requireWritable(const Path& destination, Overwrite overwrite) {
    if (destination.extension() == ".gz") {
        throw SetupError{fmt::format("{} would not be compressed.", destination.string()),
                         "Leave .gz off, and run gzip afterwards."};
    }
    std::error_code ignored;
    const fs::file_status existing = fs::symlink_status(destination, ignored);
    if (fs::exists(existing) && !fs::is_regular_file(existing) && !fs::is_symlink(existing)) {
        throw SetupError{fmt::format("{} is not a regular file.", destination.string()), "Name a file to write."};
    }
    if (fs::exists(existing) && overwrite == Overwrite::Refuse) {
        throw SetupError{fmt::format("{} already exists.", destination.string()),
                         "Choose another name, or replace it with --force."};
    }
    const Path folder = fs::absolute(destination).parent_path();
    if (access(folder.c_str(), W_OK) != 0) {
        throw SetupError{fmt::format("Cannot write in {}: {}.", folder.string(), systemMessage(errno)),
                         "Create the folder, or choose another."};
    }
}

StagedFile::StagedFile(Path destination, Overwrite overwrite)
    : m_destination(std::move(destination)), m_overwrite(overwrite) {
    requireWritable(m_destination, overwrite);
    static std::atomic<unsigned> serial{0};
    m_temporary = m_destination.parent_path() / fmt::format(".kiloloop-{}-{}.tmp", getpid(), serial++);
}

StagedFile::~StagedFile() {
    unlink(m_temporary.c_str());
}

void StagedFile::commit() {
    requireWritable(m_destination, m_overwrite);
    // Otherwise a power cut could leave the name on a file that is empty.
    const FileDescriptor file{open(m_temporary.c_str(), O_RDONLY | O_CLOEXEC)};
    if (!file || fsync(file.get()) != 0 || moveIntoPlace(m_temporary, m_destination, m_overwrite) != 0) {
        const int failure = errno;
        requireWritable(m_destination, m_overwrite); // It has the better words, if another has taken the name.
        throw Error{fmt::format("Cannot write {}: {}.", m_destination.string(), systemMessage(failure))};
    }
    fsync(FileDescriptor{open(fs::absolute(m_destination).parent_path().c_str(), O_RDONLY | O_CLOEXEC)}.get());
}

void requireReadable(const Path& file) {
    if (access(file.c_str(), R_OK) != 0) {
        throw SetupError{fmt::format("Cannot read {}: {}.", file.string(), systemMessage(errno)),
                         "Check the path and its permissions."};
    }
    if (!fs::is_regular_file(file)) {
        throw SetupError{fmt::format("{} is not a regular file.", file.string()), "Name the file itself."};
    }
}

std::string readFile(const Path& file, std::size_t mostBytes) {
    requireReadable(file);
    const std::uintmax_t size = fs::file_size(file);
    if (size > mostBytes) {
        throw SetupError{fmt::format("{} has {} bytes, past the limit of {}.", file.string(), size, mostBytes),
                         "Check that it is the file you meant."};
    }
    std::string contents(size, '\0');
    if (!std::ifstream{file, std::ios::binary}.read(contents.data(), static_cast<std::streamsize>(size))) {
        throw Error{fmt::format("Cannot read all of {}.", file.string())};
    }
    return contents;
}

void writeFile(const Path& file, std::string_view contents, Overwrite overwrite) {
    StagedFile staged{file, overwrite};
    std::ofstream out{staged.path(), std::ios::binary};
    out << contents;
    out.close();
    if (!out) throw Error{fmt::format("Cannot write {}: {}.", file.string(), systemMessage(errno))};
    staged.commit();
}

void requireFolderCanBeMade(const Path& folder) {
    Path existing = fs::absolute(folder);
    std::error_code unknown;
    while (!fs::exists(fs::symlink_status(existing, unknown)) && existing.has_relative_path())
        existing = existing.parent_path();
    if (!fs::is_directory(existing, unknown))
        throw SetupError{
            fmt::format("Cannot make the folder {}: {} is not a folder.", folder.string(), existing.string())};
    if (access(existing.c_str(), W_OK | X_OK) != 0)
        throw SetupError{fmt::format("Cannot make the folder {}: {}.", folder.string(), systemMessage(errno))};
}

void makeFolder(const Path& folder) {
    std::error_code failure;
    fs::create_directories(folder, failure);
    if (failure) {
        throw SetupError{fmt::format("Cannot create the folder {}: {}.", folder.string(), failure.message()),
                         "Choose another."};
    }
}

std::string readSystemLine(const Path& file) {
    std::string line;
    std::getline(std::ifstream{file}, line);
    return line;
}

std::string readSystemField(const Path& file, std::string_view key) {
    std::ifstream in{file};
    for (std::string line; std::getline(in, line);) {
        if (line.starts_with(key))
            return line.substr(std::min(line.find_first_not_of(" \t:", key.size()), line.size()));
    }
    return {};
}

Path controlGroupFolder() {
    return "/sys/fs/cgroup" + readSystemField("/proc/self/cgroup", "0:");
}

Path resolvePath(std::string_view typed, const Path& base) {
    const char* home = std::getenv("HOME");
    if (home != nullptr && (typed == "~" || typed.starts_with("~/"))) return home + std::string{typed.substr(1)};
    // ".." stays, since through a link it does not lead where it seems to.
    Path resolved;
    for (const Path& part : fs::absolute(base / typed)) {
        if (part != ".") resolved /= part;
    }
    return resolved;
}

} // namespace kiloloop
