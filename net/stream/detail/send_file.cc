// The loop never reads a disk. The blocking pool either reads the file into memory, or loads a
// window of it into the page cache, from which the transport then sends it.

#include <evco/net/stream/detail/send_file.h>
#include <evco/net/stream/detail/stream_core.h>
#include <evco/net/stream/detail/write_operations.h>
#include <evco/runtime/pool/blocking.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <format>
#include <utility>

namespace evco::detail {
namespace {

constexpr std::size_t kFileCopyChunkBytes = 256 * 1024;
constexpr std::size_t kFileWindowBytes = 4 * 1024 * 1024;

/// Keeps other writes out of a file's bytes, from its turn in the writers' queue until destruction.
struct SendFileState {
  SendFileState(StreamCore& stream, int descriptor, std::uint64_t offset) noexcept
      : core(stream), file(descriptor), start_offset(offset) {}
  SendFileState(const SendFileState&) = delete;
  SendFileState& operator=(const SendFileState&) = delete;
  ~SendFileState() {
    if (!is_reserved) return;
    // Otherwise the peer would take the next write for the remainder of the file.
    const bool is_torn = sent_size != 0 && !is_complete;
    core.request(StreamCore::kEndReservation | (is_torn ? StreamCore::kAbort : 0U));
    if (is_corked) core.remove_cork();
  }

  std::uint64_t get_offset() const noexcept { return start_offset + sent_size; }

  StreamCore& core;
  int file;
  std::uint64_t start_offset;
  std::uint64_t sent_size = 0;
  bool is_reserved = false;
  bool is_corked = false;
  bool is_complete = false;
  bool is_zero_copy = false;
};

class [[nodiscard]] ReserveOutputOperation final : public WriteOperation {
 public:
  explicit ReserveOutputOperation(SendFileState& transfer) noexcept
      : WriteOperation(transfer.core), transfer_(transfer) {}

 private:
  bool advance() override {
    core_.reserve_output();
    transfer_.is_zero_copy = transfer_.is_zero_copy && core_.can_send_file(transfer_.file);
    return transfer_.is_reserved = true;
  }
  bool adds_output() const noexcept override { return true; }

  SendFileState& transfer_;
};

class [[nodiscard]] WriteFileChunkOperation final : public WritePartsOperation {
 public:
  WriteFileChunkOperation(StreamCore& core, std::string_view bytes) noexcept
      : WritePartsOperation(core), bytes_(bytes) {}

 private:
  std::span<const std::string_view> get_borrowed_parts() noexcept override { return {&bytes_, 1}; }
  bool holds_reservation() const noexcept override { return true; }

  std::string_view bytes_;
};

/// Sends `size` cached bytes. If the transport cannot, it clears `is_zero_copy` and completes.
class [[nodiscard]] SendFileWindowOperation final : public WriteOperation {
 public:
  SendFileWindowOperation(SendFileState& transfer, std::size_t size) noexcept
      : WriteOperation(transfer.core), transfer_(transfer), remaining_size_(size) {}

 private:
  bool advance() override {
    const std::optional<std::size_t> size =
        core_.send_file(transfer_.file, transfer_.get_offset(), remaining_size_);
    transfer_.is_zero_copy = size.has_value();
    if (!size) return true;
    consume_io_budget(*size);
    transfer_.sent_size += *size;
    remaining_size_ -= *size;
    return remaining_size_ == 0;
  }
  bool holds_reservation() const noexcept override { return true; }

  SendFileState& transfer_;
  std::size_t remaining_size_;
};

/// Returns the bytes from `offset` to the end, if known. Files in /proc have contents but no size.
std::optional<std::uint64_t> get_remaining_file_size(int file, std::uint64_t offset) noexcept {
  struct stat status{};
  if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) return {};
  const auto size = static_cast<std::uint64_t>(status.st_size);
  return size - std::min(size, offset);
}

/// Blocks until up to `size` bytes are in the page cache, and returns their count, or 0 on failure.
std::size_t load_file_window(int file, std::uint64_t offset, std::size_t size) noexcept {
  const Descriptor sink(open("/dev/null", O_WRONLY | O_CLOEXEC));
  auto position = static_cast<off_t>(offset);
  return std::max<ssize_t>(sendfile(sink.get(), file, &position, size), 0);
}

std::size_t read_file_chunk(int file, std::uint64_t offset, std::span<char> buffer) {
  for (;;) {
    const ssize_t size = pread(file, buffer.data(), buffer.size(), static_cast<off_t>(offset));
    if (size >= 0) return size;
    if (const int error = errno; error != EINTR) {
      throw std::system_error(error, std::system_category(),
                              std::format("Stream::send_file: read of file ({})", file));
    }
  }
}

/// Returns 0 unless the bytes are in the page cache.
std::size_t try_read_cached_chunk(int file, std::uint64_t offset, std::span<char> buffer) noexcept {
  const iovec vector{buffer.data(), buffer.size()};
  return std::max<ssize_t>(preadv2(file, &vector, 1, static_cast<off_t>(offset), RWF_NOWAIT), 0);
}

[[noreturn]] void throw_file_too_short(std::uint64_t count, std::uint64_t available_size) {
  throw std::system_error(
      Errc::unexpected_eof,
      std::format("Stream::send_file: count ({}) exceeds the file's size after offset ({})", count,
                  available_size));
}

}  // namespace

Task<std::uint64_t> send_file(std::shared_ptr<StreamCore> core, int file, std::uint64_t offset,
                              std::optional<std::uint64_t> count) {
  if (!std::in_range<off_t>(offset)) {
    throw std::invalid_argument(
        std::format("Stream::send_file: offset ({}) exceeds the largest file size", offset));
  }
  const std::optional<std::uint64_t> file_size = get_remaining_file_size(file, offset);
  if (count && file_size && *count > *file_size) throw_file_too_short(*count, *file_size);
  if (!count) count = file_size;
  const std::uint64_t total_size = count.value_or(UINT64_MAX);

  SendFileState transfer(*core, file, offset);
  transfer.is_zero_copy = file_size && total_size > core->get_output_limit();
  co_await ReserveOutputOperation(transfer);
  // A small file shares a send with its header, even if the blocking pool has to read it.
  transfer.is_corked = total_size <= core->get_output_limit() && total_size <= kFileCopyChunkBytes;
  if (transfer.is_corked) core->add_cork();
  while (transfer.sent_size < total_size) {
    const std::uint64_t remaining_size = total_size - transfer.sent_size;
    if (transfer.is_zero_copy) {
      const std::size_t size =
          co_await run_blocking(load_file_window, file, transfer.get_offset(),
                                std::min<std::uint64_t>(remaining_size, kFileWindowBytes));
      // Copying then finds the cause: an error, or the end of the file.
      transfer.is_zero_copy = size != 0;
      if (size != 0) co_await SendFileWindowOperation(transfer, size);
      continue;
    }
    const SharedBuffer chunk(std::min<std::uint64_t>(remaining_size, kFileCopyChunkBytes));
    const std::span<char> buffer(chunk.data(), chunk.size());
    // A miss starts readahead on this thread, which a large file would keep doing.
    std::size_t size = 0;
    if (total_size <= kFileCopyChunkBytes) {
      size = try_read_cached_chunk(file, transfer.get_offset(), buffer);
    }
    if (size == 0)
      size = co_await run_blocking(read_file_chunk, file, transfer.get_offset(), buffer);
    if (size == 0 && count) throw_file_too_short(*count, transfer.sent_size);
    if (size == 0) break;
    co_await WriteFileChunkOperation(*core, std::string_view(buffer.data(), size));
    transfer.sent_size += size;
  }
  transfer.is_complete = true;
  co_return transfer.sent_size;
}

}  // namespace evco::detail
