#include <evco/runtime/io_watcher.h>
#include <evco/runtime/loop/io_wait.h>
#include <evco/runtime/loop/loop.h>
#include <evco/runtime/os/detail/file_system_calls.h>
#include <evco/runtime/os/filesystem.h>
#include <evco/runtime/pool/blocking.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <format>
#include <utility>

namespace evco {
namespace {

/// Reads a whole file in steps, each of which runs on the blocking pool. A small file takes one.
class WholeFileReader {
 public:
  enum class Status : std::uint8_t { kComplete, kIncomplete, kWouldBlock };

  WholeFileReader(const std::filesystem::path& path, std::size_t max_bytes) noexcept
      : operation_{"read_file", path}, max_bytes_(max_bytes) {}

  Status run_step() {
    if (!file_ && !open()) return Status::kWouldBlock;
    for (const std::size_t start = contents_.size(); contents_.size() - start < kMaxStepBytes;) {
      const ssize_t count = read_chunk();
      if (count < 0 && errno == EAGAIN) return Status::kWouldBlock;
      if (count < 0) operation_.throw_last_error();
      if (contents_.size() > max_bytes_) throw_too_large();
      if (count == 0) {
        file_ = {};
        return Status::kComplete;
      }
    }
    return Status::kIncomplete;
  }

  int get_descriptor() const noexcept { return file_.get(); }
  std::string take_contents() noexcept { return std::move(contents_); }

 private:
  static constexpr std::size_t kMaxStepBytes = std::size_t{16} * 1024 * 1024;

  /// Returns false for a FIFO, which reads as empty until its first writer opens it.
  bool open() {
    auto [descriptor, status] = detail::open_file(operation_, O_RDONLY, {});
    file_ = std::move(descriptor);
    // The reported size is only a hint. The extra byte is for the read that detects the end.
    // Files in /sys report a page whatever they contain, and files in /proc report zero. Some of
    // those return their contents only to the first read.
    const auto size = static_cast<std::size_t>(status.st_size);
    const auto page_size = static_cast<std::size_t>(getpagesize());
    if (size > std::max(max_bytes_, page_size)) throw_too_large();
    reserve_contents(size == 0 ? page_size : size + 1);
    return !S_ISFIFO(status.st_mode);
  }

  void reserve_contents(std::size_t capacity) {
    contents_.reserve(capacity);
    detail::advise_huge_pages({contents_.data(), capacity});
  }

  ssize_t read_chunk() {
    const std::size_t size = contents_.size();
    if (size == contents_.capacity()) reserve_contents(2 * size);
    const std::size_t max_count = std::min(contents_.capacity() - size, kMaxStepBytes);
    ssize_t count = 0;
    contents_.resize_and_overwrite(size + max_count, [&](char* data, std::size_t /*size*/) {
      count = detail::retry_on_eintr([&] { return read(file_.get(), data + size, max_count); });
      return size + static_cast<std::size_t>(std::max<ssize_t>(count, 0));
    });
    return count;
  }

  [[noreturn]] void throw_too_large() const {
    operation_.throw_error(std::errc::file_too_large,
                           std::format("the contents exceed max_bytes ({})", max_bytes_));
  }

  detail::FileOperation operation_;
  std::size_t max_bytes_;
  Descriptor file_;
  std::string contents_;
};

}  // namespace

Task<std::string> read_file(std::filesystem::path path, std::size_t max_bytes) {
  WholeFileReader reader(path, max_bytes);
  for (;;) {
    const auto status = co_await run_blocking(&WholeFileReader::run_step, &reader);
    if (status == WholeFileReader::Status::kComplete) co_return reader.take_contents();
    if (status == WholeFileReader::Status::kWouldBlock) {
      co_await wait_readable(reader.get_descriptor());
      IoWatcher::detach(*Loop::current(), reader.get_descriptor());  // A pool thread closes it.
    }
  }
}

}  // namespace evco
