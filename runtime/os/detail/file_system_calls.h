#pragma once

// Blocking system calls and error reporting that the file operations share.

#include <evco/runtime/base/descriptor.h>
#include <sys/stat.h>

#include <cerrno>
#include <concepts>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

namespace evco::detail {

/// Returns `path` in quotes, with control characters and invalid UTF-8 escaped.
std::string quote_path(const std::filesystem::path& path);

/// An operation's name and path, as its error messages show them.
struct FileOperation {
  /// Throws std::invalid_argument if the path contains NUL, where the kernel would truncate it.
  void validate_path() const;

  [[noreturn]] void throw_error(std::error_code error, std::string_view details = {}) const;
  [[noreturn]] void throw_error(std::errc error, std::string_view details = {}) const {
    throw_error(std::make_error_code(error), details);
  }
  [[noreturn]] void throw_last_error(std::string_view details = {}) const;

  const char* name;
  const std::filesystem::path& path;
};

inline std::error_code get_last_error() noexcept { return {errno, std::system_category()}; }

template <std::invocable Call>
auto retry_on_eintr(Call call) {
  for (;;) {
    const auto result = call();
    if (result >= 0 || errno != EINTR) return result;
  }
}

struct OpenedFile {
  Descriptor descriptor;
  struct stat status{};
};

/// Opens anything but a directory. The descriptor of a FIFO or character device is non-blocking.
OpenedFile open_file(const FileOperation& operation, int flags, std::filesystem::perms permissions);

/// Opens the directory that contains `path`, for `sync_directory`. Sets errno on failure.
Descriptor open_parent_directory(const std::filesystem::path& path);

/// Makes the directory's entries durable, if its file system can.
std::error_code sync_directory(int directory) noexcept;

/// Writes all of `bytes` at `offset`, which may be `kCurrentFilePosition`.
std::error_code write_all(int descriptor, std::int64_t offset, std::string_view bytes) noexcept;

/// Closes `file` and returns the error of a deferred write, which network file systems report here.
std::error_code close_checked(Descriptor file) noexcept;

/// Requests transparent huge pages for a large `buffer` that a read is about to fill. malloc maps
/// such a buffer anew each time. With small pages, the page faults cost more than the copy, and
/// unmapping stalls the loop that frees the buffer.
void advise_huge_pages(std::span<char> buffer) noexcept;

}  // namespace evco::detail
