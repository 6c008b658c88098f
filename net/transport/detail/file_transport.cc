#include <evco/net/transport/detail/local_transport.h>
#include <evco/runtime/control/shield.h>
#include <evco/runtime/loop/loop.h>
#include <evco/runtime/os/file.h>
#include <evco/runtime/pool/blocking.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <new>
#include <string_view>

namespace evco::detail {
namespace {

/// A file and the buffer of its one read or write in progress. The transport shares it with the
/// task that runs the call, so destroying the transport invalidates nothing.
///
/// Protocol: the transport sets `is_running` and starts the task. From then on it touches no other
/// field until `finish` has cleared the flag, with release ordering, and called `on_finish`.
struct FileTransfer {
  FileTransfer(Descriptor descriptor, std::string file_name, bool writes) noexcept
      : file(std::move(descriptor)), name(std::move(file_name)), is_output(writes) {}
  FileTransfer(const FileTransfer&) = delete;
  FileTransfer& operator=(const FileTransfer&) = delete;
  ~FileTransfer() { close_file_in_background(std::move(file), name); }

  /// Writes all of `buffer`, or replaces it with the result of one read. It blocks.
  void run() noexcept {
    ssize_t count = 0;
    std::size_t size = 0;
    do {
      count = is_output ? write(file.get(), buffer.data() + size, buffer.size() - size)
                        : read(file.get(), buffer.data(), buffer.size());
      if (count > 0) size += static_cast<std::size_t>(count);
    } while (count < 0 ? errno == EINTR : is_output && count > 0 && size < buffer.size());
    if (count < 0) error = {errno, std::system_category()};
    if (count == 0 && is_output) error = std::make_error_code(std::errc::io_error);
    is_at_end = count == 0;
    buffer.resize(size);
  }

  void finish() noexcept {
    const ReadyCallback callback = on_finish;
    is_running.store(false, std::memory_order_release);
    callback();
  }

  Descriptor file;
  const std::string name;
  const bool is_output;
  std::atomic<bool> is_running = false;
  ReadyCallback on_finish;
  std::string buffer;
  std::error_code error;  // Permanent.
  bool is_at_end = false;
};

Task<> run_file_transfer(std::shared_ptr<FileTransfer> transfer) {
  set_task_name("file stream I/O");
  try {
    co_await shield(run_blocking(&FileTransfer::run, transfer.get()));
  } catch (const std::system_error& error) {
    transfer->error = error.code();
  } catch (const std::bad_alloc&) {
    transfer->error = std::make_error_code(std::errc::not_enough_memory);
  }
  transfer->finish();
}

class FileTransport final : public LocalTransport {
 public:
  FileTransport(Descriptor file, Direction direction, const std::string& name)
      : LocalTransport(direction, name),
        transfer_(std::make_shared<FileTransfer>(std::move(file), name,
                                                 direction == Direction::kOutput)) {}

  std::size_t get_pending_output_size() const noexcept override { return pending_output_size_; }

 private:
  static constexpr std::size_t kReadBytes = std::size_t{128} * 1024;
  static constexpr std::size_t kMaxWriteBytes = std::size_t{1024} * 1024;

  bool is_running() const noexcept { return transfer_->is_running.load(std::memory_order_acquire); }

  IoResult read_input(std::span<char> buffer) noexcept override {
    FileTransfer& transfer = *transfer_;
    while (!is_running()) {
      if (transfer.error) return {.error = transfer.error};
      if (transfer.is_at_end) return {.eof = true};
      if (read_offset_ < transfer.buffer.size()) {
        const std::size_t count = transfer.buffer.copy(buffer.data(), buffer.size(), read_offset_);
        read_offset_ += count;
        return {.bytes = count};
      }
      if (const auto count = try_read_cached(transfer.file.get(), kCurrentFilePosition, buffer)) {
        return {.bytes = *count, .eof = *count == 0};
      }
      read_offset_ = 0;
      start_transfer([](std::string& bytes) { bytes.resize(kReadBytes); });
    }
    return {.would_block = true};
  }

  IoResult write_output(std::span<const iovec> parts) noexcept override {
    if (is_running()) return {.would_block = true};
    pending_output_size_ = 0;
    const std::size_t size = std::min(get_total_size(parts), kMaxWriteBytes);
    if (size == 0 || transfer_->error) return {.error = transfer_->error};
    start_transfer([&](std::string& bytes) {
      bytes.clear();
      bytes.reserve(size);
      for (const iovec& part : parts) {
        bytes.append(static_cast<const char*>(part.iov_base),
                     std::min(part.iov_len, size - bytes.size()));
      }
    });
    if (!is_running()) return {.bytes = transfer_->error ? 0 : size, .error = transfer_->error};
    pending_output_size_ = size;
    return {.bytes = size, .would_block = true};
  }

  IoResult end_output() noexcept override { return write_output({}); }

  /// Without a running loop, as for a stream that outlives its runtime, it completes the transfer.
  template <std::invocable<std::string&> PrepareBuffer>
  void start_transfer(PrepareBuffer prepare_buffer) noexcept {
    try {
      prepare_buffer(transfer_->buffer);
      Loop* const loop = Loop::current();
      if (loop == nullptr || loop->stopped()) return transfer_->run();
      transfer_->on_finish = get_ready_callback();
      transfer_->is_running.store(true,
                                  std::memory_order_relaxed);  // The task starts on this loop.
      loop->spawn(run_file_transfer(transfer_));
    } catch (const std::bad_alloc&) {
      transfer_->is_running.store(false, std::memory_order_relaxed);
      transfer_->error = std::make_error_code(std::errc::not_enough_memory);
    }
  }

  std::shared_ptr<FileTransfer> transfer_;
  std::size_t read_offset_ = 0;          // Into the transfer's buffer.
  std::size_t pending_output_size_ = 0;  // Until `send` has seen the result of the write.
};

}  // namespace

std::unique_ptr<Transport> make_file_transport(Descriptor file, Direction direction,
                                               const std::string& name) {
  return std::make_unique<FileTransport>(std::move(file), direction, name);
}

}  // namespace evco::detail
