#include <evco/runtime/os/detail/file_system_calls.h>
#include <evco/runtime/os/filesystem.h>
#include <evco/runtime/pool/blocking.h>
#include <fcntl.h>

#include <algorithm>
#include <cstdio>
#include <format>

namespace evco {
namespace {

std::filesystem::file_type get_file_type(mode_t mode) noexcept {
  using enum std::filesystem::file_type;
  switch (mode & S_IFMT) {
    case S_IFREG:
      return regular;
    case S_IFDIR:
      return directory;
    case S_IFLNK:
      return symlink;
    case S_IFBLK:
      return block;
    case S_IFCHR:
      return character;
    case S_IFIFO:
      return fifo;
    case S_IFSOCK:
      return socket;
    default:
      return unknown;
  }
}

/// Saturates, because a file system can store times outside the clock's range.
std::chrono::system_clock::time_point to_system_time(const timespec& time) noexcept {
  using std::chrono::seconds;
  using TimePoint = std::chrono::system_clock::time_point;
  constexpr seconds kMaxSeconds = std::chrono::floor<seconds>(TimePoint::duration::max());
  const seconds whole_seconds(time.tv_sec);
  if (whole_seconds >= kMaxSeconds) return TimePoint::max();
  if (whole_seconds <= -kMaxSeconds) return TimePoint::min();
  return TimePoint(whole_seconds + std::chrono::nanoseconds(time.tv_nsec));
}

}  // namespace

Task<std::vector<std::filesystem::directory_entry>> list_directory(std::filesystem::path path,
                                                                   std::size_t max_entry_count) {
  co_return co_await run_blocking([&] {
    const detail::FileOperation operation{"list_directory", path};
    operation.validate_path();
    std::vector<std::filesystem::directory_entry> entries;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(path, error);
         !error && entry != std::default_sentinel; entry.increment(error)) {
      if (entries.size() == max_entry_count) {
        operation.throw_error(
            std::errc::value_too_large,
            std::format("the entry count exceeds max_entry_count ({})", max_entry_count));
      }
      entries.push_back(*entry);
    }
    if (error) operation.throw_error(error);
    std::ranges::sort(
        entries, {}, [](const auto& entry) -> const std::string& { return entry.path().native(); });
    return entries;
  });
}

Task<FileStatus> get_file_status(std::filesystem::path path, FileStatusOptions options) {
  co_return co_await run_blocking([&] {
    const detail::FileOperation operation{"get_file_status", path};
    operation.validate_path();
    FileStatus result;
    struct stat status{};
    const int flags = options.follow_symlinks ? 0 : AT_SYMLINK_NOFOLLOW;
    if (fstatat(AT_FDCWD, path.c_str(), &status, flags) != 0) {
      if (errno != ENOENT && errno != ENOTDIR) operation.throw_last_error();
      result.type(std::filesystem::file_type::not_found);
      return result;
    }
    result.type(get_file_type(status.st_mode));
    result.permissions(static_cast<std::filesystem::perms>(status.st_mode & ALLPERMS));
    result.size = static_cast<std::uint64_t>(status.st_size);
    result.last_write_time = to_system_time(status.st_mtim);
    return result;
  });
}

Task<bool> create_directories(std::filesystem::path path) {
  co_return co_await run_blocking([&] {
    const detail::FileOperation operation{"create_directories", path};
    operation.validate_path();
    std::error_code error;
    const bool is_created = std::filesystem::create_directories(path, error);
    if (error) operation.throw_error(error);
    return is_created;
  });
}

Task<> rename_file(std::filesystem::path old_path, std::filesystem::path new_path) {
  co_await run_blocking([&] {
    detail::FileOperation{"rename_file", old_path}.validate_path();
    detail::FileOperation{"rename_file", new_path}.validate_path();
    if (std::rename(old_path.c_str(), new_path.c_str()) == 0) return;
    const std::error_code error = detail::get_last_error();
    throw std::system_error(error, std::format("rename_file {} to {}", detail::quote_path(old_path),
                                               detail::quote_path(new_path)));
  });
}

Task<bool> remove_file(std::filesystem::path path) {
  co_return co_await run_blocking([&] {
    const detail::FileOperation operation{"remove_file", path};
    operation.validate_path();
    std::error_code error;
    const bool is_removed = std::filesystem::remove(path, error);
    if (error) operation.throw_error(error);
    return is_removed;
  });
}

}  // namespace evco
