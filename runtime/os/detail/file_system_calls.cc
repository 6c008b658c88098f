#include <evco/runtime/os/detail/file_system_calls.h>
#include <evco/runtime/os/file.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <format>
#include <memory>
#include <stdexcept>

namespace evco::detail {

std::string quote_path(const std::filesystem::path& path) {
  return std::format("{:?}", path.native());
}

void FileOperation::validate_path() const {
  if (!path.native().contains('\0')) return;
  throw std::invalid_argument(
      std::format("{}: path ({}) must not contain NUL", name, quote_path(path)));
}

void FileOperation::throw_error(std::error_code error, std::string_view details) const {
  throw std::system_error(error, std::format("{} {}{}{}", name, quote_path(path),
                                             details.empty() ? "" : ": ", details));
}

void FileOperation::throw_last_error(std::string_view details) const {
  throw_error(get_last_error(), details);
}

OpenedFile open_file(const FileOperation& operation, int flags,
                     std::filesystem::perms permissions) {
  operation.validate_path();
  const auto open_with = [&](int extra_flags) {
    return retry_on_eintr([&] {
      return open(operation.path.c_str(), flags | extra_flags | O_CLOEXEC | O_NOCTTY,
                  static_cast<mode_t>(permissions & std::filesystem::perms::mask));
    });
  };
  // Without O_NONBLOCK, opening a FIFO would occupy a pool thread indefinitely. EWOULDBLOCK means
  // that another process holds a lease, for which the kernel bounds the wait.
  int descriptor = open_with(O_NONBLOCK);
  if (descriptor < 0 && errno == EWOULDBLOCK) descriptor = open_with(0);
  if (descriptor < 0) operation.throw_last_error();

  OpenedFile file{.descriptor = Descriptor(descriptor)};
  if (fstat(descriptor, &file.status) != 0) operation.throw_last_error();
  if (S_ISDIR(file.status.st_mode)) operation.throw_error(std::errc::is_a_directory);
  return file;
}

Descriptor open_parent_directory(const std::filesystem::path& path) {
  const std::filesystem::path parent = path.has_parent_path() ? path.parent_path() : ".";
  return Descriptor(
      retry_on_eintr([&] { return open(parent.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC); }));
}

std::error_code sync_directory(int directory) noexcept {
  if (retry_on_eintr([&] { return fsync(directory); }) == 0 || errno == EINVAL) return {};
  return get_last_error();
}

std::error_code write_all(int descriptor, std::int64_t offset, std::string_view bytes) noexcept {
  while (!bytes.empty()) {
    const ssize_t count = retry_on_eintr([&] {
      return offset == kCurrentFilePosition
                 ? write(descriptor, bytes.data(), bytes.size())
                 : pwrite(descriptor, bytes.data(), bytes.size(), offset);
    });
    if (count < 0) return get_last_error();
    if (count == 0) return std::make_error_code(std::errc::io_error);
    bytes.remove_prefix(static_cast<std::size_t>(count));
    if (offset != kCurrentFilePosition) offset += count;
  }
  return {};
}

std::error_code close_checked(Descriptor file) noexcept {
  // Linux releases the descriptor even if the call is interrupted.
  if (close(file.release()) == 0 || errno == EINTR) return {};
  return get_last_error();
}

void advise_huge_pages(std::span<char> buffer) noexcept {
  // Below glibc's largest mmap threshold, the buffer may be part of a heap that outlives it.
  constexpr std::size_t kMinBufferBytes = std::size_t{32} * 1024 * 1024;
  if (buffer.size() < kMinBufferBytes) return;
  const auto page_size = static_cast<std::size_t>(getpagesize());
  void* start = buffer.data();
  std::size_t size = buffer.size();
  std::align(page_size, page_size, start, size);
  madvise(start, size - (size % page_size), MADV_HUGEPAGE);
}

}  // namespace evco::detail
