#pragma once

// Operations on paths. Each runs on the blocking pool.
//
// Throws: std::system_error with the operation and the path; std::invalid_argument if a path
// contains NUL.
// Cancellation: a modification that has not started has no effect. One that has started completes
// and returns its result.

#include <evco/runtime/base/bytes.h>
#include <evco/runtime/os/file.h>
#include <evco/runtime/task/task.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

namespace evco {

/// The default `max_bytes` of `read_file`: 256 MiB.
inline constexpr std::size_t kDefaultMaxFileBytes = std::size_t{256} * 1024 * 1024;

/// The default `max_entry_count` of `list_directory`.
inline constexpr std::size_t kDefaultMaxDirectoryEntries = 1'000'000;

/// Returns the contents of a file. It reads to the end whatever size the file reports, so it also
/// reads files in /proc, and a FIFO until its last writer closes it.
///
/// Throws: `std::errc::file_too_large` if the contents exceed `max_bytes`.
/// Cancellation: takes effect while it waits for a FIFO or terminal, and after each 16 MiB.
Task<std::string> read_file(std::filesystem::path path,
                            std::size_t max_bytes = kDefaultMaxFileBytes);

/// Options of `write_file`.
struct WriteFileOptions {
  /// The permissions of a file that did not exist, before the umask is applied.
  std::filesystem::perms permissions = kDefaultFilePermissions;
};

/// Replaces the contents of a file, or creates it, atomically: readers see the old contents or the
/// new, even after a crash. When it returns, the new contents are on the storage device.
///
/// The file keeps its mode and access control list, and its owner, group and extended attributes if
/// the process may set them. A symbolic link is followed. Other hard links keep the old contents.
/// The operation owns the bytes: move a string to avoid a copy.
///
/// Throws: if `path` is not a regular file, or its directory is not readable and writable.
Task<> write_file(std::filesystem::path path, std::string bytes, WriteFileOptions options = {});

/// The same for other kinds of bytes, which the call copies.
template <Bytes Data>
Task<> write_file(std::filesystem::path path, const Data& bytes, WriteFileOptions options = {}) {
  return write_file(std::move(path), std::string(to_string_view(bytes)), options);
}

/// Returns the entries of a directory, sorted by name, without "." and "..". An entry caches its
/// type, unless it is a symbolic link; use `get_file_status` for other attributes, which
/// `directory_entry` would read on the loop.
///
/// Throws: `std::errc::value_too_large` if there are more than `max_entry_count`.
Task<std::vector<std::filesystem::directory_entry>> list_directory(
    std::filesystem::path path, std::size_t max_entry_count = kDefaultMaxDirectoryEntries);

/// A `std::filesystem::file_status`, with `type()` and `permissions()`, and further attributes.
struct FileStatus : std::filesystem::file_status {
  /// The size in bytes.
  std::uint64_t size = 0;
  /// When the contents were last modified.
  std::chrono::system_clock::time_point last_write_time{};

  /// False if `type()` is `file_type::not_found`.
  bool exists() const noexcept { return std::filesystem::exists(*this); }
};

/// Options of `get_file_status`.
struct FileStatusOptions {
  /// If false, the status of a symbolic link is that of the link itself.
  bool follow_symlinks = true;
};

/// Returns the status of a file. A missing file is not an error: `exists()` is then false.
Task<FileStatus> get_file_status(std::filesystem::path path, FileStatusOptions options = {});

/// Creates a directory and its missing parents. Returns false if it already existed.
Task<bool> create_directories(std::filesystem::path path);

/// Renames a file or directory within one file system, atomically replacing `new_path`.
Task<> rename_file(std::filesystem::path old_path, std::filesystem::path new_path);

/// Removes a file, a symbolic link or an empty directory. Returns false if it did not exist.
Task<bool> remove_file(std::filesystem::path path);

}  // namespace evco
