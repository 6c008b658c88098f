#pragma once

#include <evco/runtime/base/descriptor.h>
#include <evco/runtime/os/detail/file_system_calls.h>
#include <evco/runtime/os/file.h>

#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <span>
#include <string_view>
#include <system_error>

namespace evco::detail {

/// The state that a File shares with its operations. Only `try_read`, the accessors, `release` and
/// the destructor may run on a loop; the other members block.
///
/// Protocol:
/// 1. A system call holds `descriptor_mutex_` shared, and `close` holds it exclusively, so no call
///    sees a reused descriptor number. A loop only tries to lock it. `close` first clears
///    `number_`, which turns new calls away, so that they cannot starve it.
/// 2. The first failed modification is stored in `first_error_`, and each later one checks it.
/// 3. The kernel reports a writeback error to only one fsync. `sync_mutex_` serializes them, so
///    that a concurrent one finds that error stored. `append_mutex_` keeps the pieces of a short
///    write together.
class FileState {
 public:
  /// Opens the file.
  FileState(std::filesystem::path path, const FileOptions& options);
  FileState(const FileState&) = delete;
  FileState& operator=(const FileState&) = delete;
  ~FileState();

  const std::filesystem::path& get_path() const noexcept { return path_; }
  const FileOptions& get_options() const noexcept { return options_; }
  // Relaxed: `descriptor_mutex_` orders the uses of the descriptor.
  int get_descriptor() const noexcept { return number_.load(std::memory_order_relaxed); }

  /// As `try_read_cached`.
  std::optional<std::size_t> try_read(std::uint64_t offset, std::span<char> buffer) noexcept;
  /// Fills `buffer`, unless the file ends first.
  std::size_t read(std::uint64_t offset, std::span<char> buffer);
  std::uint64_t get_size();

  void write(std::uint64_t offset, std::string_view bytes);
  void append(std::string_view bytes);
  void truncate(std::uint64_t new_size);
  void sync();
  void close();

  /// Requires that no other thread uses this object.
  Descriptor release();

 private:
  std::shared_lock<std::shared_mutex> lock_descriptor(const FileOperation& operation);
  void throw_if_failed(const FileOperation& operation);
  void record_error(std::error_code error);

  template <std::invocable Call>
  void modify(const char* operation_name, Call call);

  const std::filesystem::path path_;
  const FileOptions options_;

  std::shared_mutex descriptor_mutex_;
  Descriptor descriptor_;
  std::atomic<int> number_ = -1;

  std::mutex append_mutex_;
  std::mutex sync_mutex_;
  std::filesystem::path unsynced_entry_;  // The absolute path, until its directory is synced.

  std::mutex error_mutex_;
  std::error_code first_error_;
};

}  // namespace evco::detail
