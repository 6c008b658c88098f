#include <evco/runtime/base/errors.h>
#include <evco/runtime/base/sigpipe_guard.h>
#include <evco/runtime/os/detail/file_state.h>
#include <fcntl.h>
#include <unistd.h>

#include <format>
#include <stdexcept>
#include <utility>

namespace evco::detail {
namespace {

int get_open_flags(const FileOptions& options) {
  const bool is_writable = options.write || options.append;
  if (!is_writable && !options.read) {
    throw std::invalid_argument("File::open: options must set read, write or append");
  }
  if (!is_writable && (options.create || options.create_new || options.truncate)) {
    throw std::invalid_argument(
        "File::open: options.create, create_new and truncate require write or append");
  }
  int flags = O_RDONLY;
  if (is_writable) flags = options.read ? O_RDWR : O_WRONLY;
  if (options.append) flags |= O_APPEND;
  if (options.create) flags |= O_CREAT;
  if (options.create_new) flags |= O_CREAT | O_EXCL;
  if (options.truncate) flags |= O_TRUNC;
  return flags;
}

}  // namespace

FileState::FileState(std::filesystem::path path, const FileOptions& options)
    : path_(std::move(path)), options_(options) {
  descriptor_ =
      open_file({"File::open", path_}, get_open_flags(options), options.permissions).descriptor;
  number_.store(descriptor_.get(), std::memory_order_relaxed);
  if (options.create || options.create_new) {
    // Empty if the file is already gone, in which case there is no entry to sync.
    std::error_code ignored;
    unsynced_entry_ = std::filesystem::canonical(path_, ignored);
  }
}

FileState::~FileState() { close_file_in_background(std::move(descriptor_), path_.native()); }

std::shared_lock<std::shared_mutex> FileState::lock_descriptor(const FileOperation& operation) {
  if (get_descriptor() >= 0) {
    std::shared_lock lock(descriptor_mutex_);
    if (descriptor_) return lock;
  }
  operation.throw_error(make_error_code(Errc::closed));
}

void FileState::throw_if_failed(const FileOperation& operation) {
  const std::lock_guard guard(error_mutex_);
  if (first_error_) operation.throw_error(first_error_, "an earlier modification failed");
}

void FileState::record_error(std::error_code error) {
  const std::lock_guard guard(error_mutex_);
  if (!first_error_) first_error_ = error;
}

template <std::invocable Call>
void FileState::modify(const char* operation_name, Call call) {
  const FileOperation operation{operation_name, path_};
  const auto lock = lock_descriptor(operation);
  throw_if_failed(operation);
  if (const std::error_code error = call()) {
    record_error(error);
    operation.throw_error(error);
  }
}

std::optional<std::size_t> FileState::try_read(std::uint64_t offset,
                                               std::span<char> buffer) noexcept {
  if (get_descriptor() < 0) return std::nullopt;
  const std::shared_lock lock(descriptor_mutex_, std::try_to_lock);
  if (!lock || !descriptor_) return std::nullopt;
  return try_read_cached(descriptor_.get(), static_cast<std::int64_t>(offset), buffer);
}

std::size_t FileState::read(std::uint64_t offset, std::span<char> buffer) {
  const FileOperation operation{"File::read_at", path_};
  const auto lock = lock_descriptor(operation);
  std::size_t size = 0;
  while (size < buffer.size()) {
    const ssize_t count = retry_on_eintr([&] {
      return pread(descriptor_.get(), buffer.data() + size, buffer.size() - size,
                   static_cast<off_t>(offset + size));
    });
    if (count < 0) operation.throw_last_error();
    if (count == 0) break;
    size += static_cast<std::size_t>(count);
  }
  return size;
}

std::uint64_t FileState::get_size() {
  const FileOperation operation{"File::size", path_};
  const auto lock = lock_descriptor(operation);
  struct stat status{};
  if (fstat(descriptor_.get(), &status) != 0) operation.throw_last_error();
  return static_cast<std::uint64_t>(status.st_size);
}

void FileState::write(std::uint64_t offset, std::string_view bytes) {
  modify("File::write_at",
         [&] { return write_all(descriptor_.get(), static_cast<std::int64_t>(offset), bytes); });
}

void FileState::append(std::string_view bytes) {
  const std::lock_guard guard(append_mutex_);
  const SigpipeGuard sigpipe_guard;  // The file may be a FIFO.
  modify("File::append", [&] { return write_all(descriptor_.get(), kCurrentFilePosition, bytes); });
}

void FileState::truncate(std::uint64_t new_size) {
  modify("File::truncate", [&] {
    const int result =
        retry_on_eintr([&] { return ftruncate(descriptor_.get(), static_cast<off_t>(new_size)); });
    return result == 0 ? std::error_code() : get_last_error();
  });
}

void FileState::sync() {
  const std::lock_guard guard(sync_mutex_);
  Descriptor directory;
  if (!unsynced_entry_.empty()) {
    // A failure to open it loses no data, so it is not recorded. A directory that was renamed, or
    // that the process may not read, cannot be synced.
    directory = open_parent_directory(unsynced_entry_);
    if (!directory && errno != ENOENT && errno != EACCES) {
      FileOperation{"File::sync", path_}.throw_last_error("cannot open its directory");
    }
  }
  modify("File::sync", [&] {
    if (retry_on_eintr([&] { return fsync(descriptor_.get()); }) != 0) return get_last_error();
    return directory ? sync_directory(directory.get()) : std::error_code();
  });
  unsynced_entry_.clear();
}

void FileState::close() {
  const FileOperation operation{"File::close", path_};
  number_.store(-1, std::memory_order_relaxed);
  const std::lock_guard guard(descriptor_mutex_);
  const std::error_code error =
      descriptor_ ? close_checked(std::move(descriptor_)) : std::error_code();
  throw_if_failed(operation);
  if (!error) return;
  record_error(error);
  operation.throw_error(error);
}

Descriptor FileState::release() {
  const FileOperation operation{"File::release", path_};
  const auto lock = lock_descriptor(operation);
  throw_if_failed(operation);
  return std::move(descriptor_);
}

}  // namespace evco::detail
