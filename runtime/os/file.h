#pragma once

#include <evco/runtime/base/buffer_slice.h>
#include <evco/runtime/base/bytes.h>
#include <evco/runtime/base/descriptor.h>
#include <evco/runtime/task/task.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

namespace evco {

namespace detail {
class FileState;
}

/// The permissions of a new file before the umask is applied: 0666.
inline constexpr auto kDefaultFilePermissions = static_cast<std::filesystem::perms>(0666);

/// How `File::open` opens a file. The default opens an existing file for reading.
struct FileOptions {
  /// Allows `read_at`.
  bool read = true;
  /// Allows `write_at` and `truncate`.
  bool write = false;
  /// Allows `append` and `truncate`, and excludes `write_at`.
  bool append = false;
  /// Creates the file if it does not exist. Requires `write` or `append`.
  bool create = false;
  /// Creates the file, and fails if it exists. Requires `write` or `append`.
  bool create_new = false;
  /// Discards the contents. Requires `write` or `append`.
  bool truncate = false;
  /// The permissions of a file that the call creates, before the umask is applied.
  std::filesystem::perms permissions = kDefaultFilePermissions;
};

/// An open file. Reads that the page cache can serve complete on the loop; all other operations run
/// on the blocking pool. `make_input_stream` and `make_output_stream` convert a File to a Stream.
///
///   File file = co_await File::open("index.db", {.write = true, .create = true});
///   co_await file.write_at(0, header);
///   co_await file.sync();
///   const BufferSlice page = co_await file.read_at(4096, 4096);
///   co_await file.close();
///
/// After a write, `truncate` or `sync` has failed, the contents on disk are unknown, so each later
/// one and `close` throw the same error code. Open the file again to start over.
///
/// Throws: std::system_error with the operation and the path, and `Errc::closed` after `close`.
/// std::logic_error if the File is empty, or its FileOptions do not allow the operation.
/// Cancellation: an operation that has not started has no effect. One that has started completes
/// and returns its result.
/// Thread safety: operations may run concurrently, on any loops. Each keeps the file open until it
/// ends, even if the File is destroyed.
class File {
 public:
  /// An empty File, like one that was moved from.
  File() = default;
  /// Leaves `other` empty.
  File(File&& other) noexcept = default;
  /// Closes the previous file as the destructor does.
  File& operator=(File&& other) noexcept = default;
  /// Closes the file, in the background if that could block. An error from that goes to `on_error`.
  ~File() = default;

  /// Opens `path`. It does not wait for the other end of a FIFO.
  ///
  /// Throws: std::invalid_argument if `path` contains NUL or `options` are inconsistent.
  static Task<File> open(std::filesystem::path path, FileOptions options = {});

  /// False if the File is empty.
  explicit operator bool() const noexcept { return state_ != nullptr; }

  /// Returns `count` bytes from `offset`, or fewer if the file ends first.
  Task<BufferSlice> read_at(std::uint64_t offset, std::size_t count) const;

  /// Fills `buffer` from `offset` and returns the byte count, which is less than the buffer's size
  /// only if the file ends first. `buffer` must stay valid until the operation ends.
  Task<std::size_t> read_at(std::uint64_t offset, std::span<char> buffer) const;

  /// Writes all of `bytes` at `offset`. The operation owns the bytes: move a string to avoid a
  /// copy.
  Task<> write_at(std::uint64_t offset, std::string bytes);
  /// The same for other kinds of bytes, which the call copies.
  template <Bytes Data>
  Task<> write_at(std::uint64_t offset, const Data& bytes) {
    return write_at(offset, std::string(to_string_view(bytes)));
  }

  /// Writes all of `bytes` at the end of the file. Concurrent appends do not interleave.
  Task<> append(std::string bytes);
  /// The same for other kinds of bytes, which the call copies.
  template <Bytes Data>
  Task<> append(const Data& bytes) {
    return append(std::string(to_string_view(bytes)));
  }

  /// Returns the size in bytes that the file system reports.
  Task<std::uint64_t> size() const;

  /// Sets the size to `new_size` bytes. Added bytes are zero.
  Task<> truncate(std::uint64_t new_size);

  /// Waits until all completed writes are on the storage device. For a file that was opened with
  /// `create` or `create_new`, that includes its directory entry.
  Task<> sync();

  /// Waits for the operations that have started, and closes the file. It does not imply `sync`. A
  /// second call has no effect, but repeats a failure.
  ///
  /// Cancellation: it runs to completion even in a cancelled task.
  Task<> close();

  /// Returns the path that was passed to `open`.
  const std::filesystem::path& get_path() const;

  /// Returns the descriptor, for calls such as `Stream::send_file`, or -1 after `close`.
  int native_handle() const;

  /// Transfers the descriptor to the caller and leaves the File empty.
  ///
  /// Throws: std::logic_error while an operation exists, and the error of a failed write.
  Descriptor release();

 private:
  explicit File(std::shared_ptr<detail::FileState> state) noexcept : state_(std::move(state)) {}

  const std::shared_ptr<detail::FileState>& get_state(const char* operation) const;

  std::shared_ptr<detail::FileState> state_;
};

/// Reads from `offset` as much as the page cache holds, without blocking. An `offset` of
/// `kCurrentFilePosition` uses and advances the descriptor's position. This is the fast path of
/// `File::read_at`, for code that owns a descriptor. Returns the byte count, which is zero only at
/// the end of the file, or nullopt if the read needs `run_blocking`.
std::optional<std::size_t> try_read_cached(int descriptor, std::int64_t offset,
                                           std::span<char> buffer) noexcept;

/// See `try_read_cached`.
inline constexpr std::int64_t kCurrentFilePosition = -1;

/// Closes the descriptor of a file without blocking the calling loop. `name` identifies the file in
/// an error, which goes to `on_error`. Without a loop, it closes the descriptor before it returns.
void close_file_in_background(Descriptor file, const std::string& name) noexcept;

}  // namespace evco
