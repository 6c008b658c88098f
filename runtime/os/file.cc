#include <evco/runtime/control/shield.h>
#include <evco/runtime/loop/loop.h>
#include <evco/runtime/os/detail/file_state.h>
#include <evco/runtime/os/file.h>
#include <evco/runtime/pool/blocking.h>
#include <evco/runtime/waiter.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <format>
#include <limits>
#include <stdexcept>

namespace evco {
namespace {

using detail::FileState;
using SharedFileState = std::shared_ptr<FileState>;

/// A larger read goes to the pool even if it is cached, because copying it would stall the loop.
constexpr std::size_t kMaxCachedReadBytes = std::size_t{256} * 1024;

/// The part of a read that the page cache serves. It never waits, but as a Waiter it observes
/// cancellation and the yield budget.
class [[nodiscard]] CachedReadOperation final : public Waiter {
 public:
  struct Progress {
    std::size_t size = 0;
    bool is_complete = false;
  };

  CachedReadOperation(FileState& state, std::uint64_t offset, std::span<char> buffer) noexcept
      : state_(state), offset_(offset), buffer_(buffer) {}

  Started start() override {
    constexpr std::size_t kAwaitsPerSystemCall = 4;
    constexpr std::size_t kBytesPerAwait = 1024;
    if (buffer_.size() > kMaxCachedReadBytes) return Started::kDone;
    while (!progress_.is_complete) {
      const auto count = state_.try_read(offset_ + progress_.size, buffer_.subspan(progress_.size));
      if (!count) break;
      consume_budget(static_cast<int>(kAwaitsPerSystemCall + (*count / kBytesPerAwait)));
      progress_.size += *count;
      progress_.is_complete = *count == 0 || progress_.size == buffer_.size();
    }
    return Started::kDone;
  }

  Progress result() const noexcept { return progress_; }

 private:
  bool withdraw() noexcept override { return false; }

  FileState& state_;
  std::uint64_t offset_;
  std::span<char> buffer_;
  Progress progress_;
};

Task<std::size_t> read_file_range(SharedFileState state, std::uint64_t offset,
                                  std::span<char> buffer) {
  const auto [size, is_complete] = co_await CachedReadOperation(*state, offset, buffer);
  if (is_complete) co_return size;
  co_return size +
      co_await run_blocking(&FileState::read, state.get(), offset + size, buffer.subspan(size));
}

Task<BufferSlice> read_file_slice(SharedFileState state, std::uint64_t offset, std::size_t count) {
  if (count > kMaxCachedReadBytes) {
    // A generous `count` must not allocate much more than the file holds. Files in /proc and
    // devices report size zero, so the buffer grows until a read leaves it partly empty.
    const std::uint64_t file_size = co_await run_blocking(&FileState::get_size, state.get());
    const std::uint64_t expected_size = file_size - std::min(file_size, offset);
    std::size_t capacity = std::clamp<std::uint64_t>(expected_size + 1, kMaxCachedReadBytes, count);
    for (;; capacity += std::min(capacity, count - capacity)) {
      const SharedBuffer buffer(capacity);
      detail::advise_huge_pages({buffer.data(), capacity});
      const std::size_t size = co_await read_file_range(state, offset, {buffer.data(), capacity});
      if (size < capacity || capacity == count) co_return buffer.slice_or_copy(0, size);
    }
  }
  const SharedBuffer buffer(count);
  const std::size_t size =
      co_await read_file_range(std::move(state), offset, {buffer.data(), count});
  co_return buffer.slice_or_copy(0, size);
}

Task<> close_file_state(SharedFileState state) {
  co_await shield(run_blocking(&FileState::close, state.get()));
}

Task<> close_file_descriptor(Descriptor file, std::filesystem::path path) {
  set_task_name("closing a file");
  const std::error_code error =
      co_await shield(run_blocking(detail::close_checked, std::move(file)));
  if (error) detail::FileOperation{"close", path}.throw_error(error);
}

/// Reads only attributes that the kernel has cached, even on a network file system.
bool get_cached_attributes(int descriptor, unsigned mask, struct statx& attributes) noexcept {
  return statx(descriptor, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, mask, &attributes) == 0;
}

/// Closing may start writeback of a writable file, and frees the blocks of an unlinked one.
bool may_block_on_close(int descriptor) noexcept {
  struct statx attributes{};
  return (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY ||
         !get_cached_attributes(descriptor, STATX_NLINK, attributes) || attributes.stx_nlink == 0;
}

void require_file_option(const FileState& state, bool is_satisfied, const char* operation,
                         const char* requirement) {
  if (is_satisfied) return;
  throw std::logic_error(std::format("{}: {} must be opened with {}", operation,
                                     detail::quote_path(state.get_path()), requirement));
}

constexpr std::uint64_t kMaxFileOffset = std::numeric_limits<std::int64_t>::max();

void validate_file_offset(const char* operation, const char* parameter, std::uint64_t value,
                          std::uint64_t max_value = kMaxFileOffset) {
  if (value <= max_value) return;
  throw std::invalid_argument(
      std::format("{}: {} ({}) must not exceed {}", operation, parameter, value, max_value));
}

/// Returns `count`, reduced so that the range ends at an offset that the kernel accepts.
std::size_t validate_file_read(const FileState& state, std::uint64_t offset, std::size_t count) {
  require_file_option(state, state.get_options().read, "File::read_at", "read");
  validate_file_offset("File::read_at", "offset", offset);
  return std::min<std::uint64_t>(count, kMaxFileOffset - offset);
}

}  // namespace

std::optional<std::size_t> try_read_cached(int descriptor, std::int64_t offset,
                                           std::span<char> buffer) noexcept {
  const iovec part{buffer.data(), std::min(buffer.size(), kMaxCachedReadBytes)};
  const ssize_t count = preadv2(descriptor, &part, 1, offset, RWF_NOWAIT);
  if (count < 0) return std::nullopt;
  if (count > 0 || buffer.empty()) return static_cast<std::size_t>(count);
  // Linux 5.9 and 5.10 may return zero before the end of the file.
  if (offset == kCurrentFilePosition) offset = lseek(descriptor, 0, SEEK_CUR);
  struct statx attributes{};
  if (offset < 0 || !get_cached_attributes(descriptor, STATX_SIZE, attributes) ||
      std::cmp_less(offset, attributes.stx_size)) {
    return std::nullopt;
  }
  return 0;
}

void close_file_in_background(Descriptor file, const std::string& name) noexcept {
  Loop* const loop = Loop::current();
  if (!file || loop == nullptr || !may_block_on_close(file.get())) return;
  try {
    loop->spawn(close_file_descriptor(std::move(file), name));
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): unwinding closed the file.
  }
}

Task<File> File::open(std::filesystem::path path, FileOptions options) {
  co_return File(
      co_await run_blocking([&] { return std::make_shared<FileState>(std::move(path), options); }));
}

const SharedFileState& File::get_state(const char* operation) const {
  if (!state_)
    throw std::logic_error(std::format("{}: the File is empty or moved from", operation));
  return state_;
}

Task<BufferSlice> File::read_at(std::uint64_t offset, std::size_t count) const {
  const SharedFileState& state = get_state("File::read_at");
  return read_file_slice(state, offset, validate_file_read(*state, offset, count));
}

Task<std::size_t> File::read_at(std::uint64_t offset, std::span<char> buffer) const {
  const SharedFileState& state = get_state("File::read_at");
  return read_file_range(state, offset,
                         buffer.first(validate_file_read(*state, offset, buffer.size())));
}

Task<> File::write_at(std::uint64_t offset, std::string bytes) {
  const SharedFileState& state = get_state("File::write_at");
  // With O_APPEND, Linux ignores the offset.
  require_file_option(*state, state->get_options().write && !state->get_options().append,
                      "File::write_at", "write and without append");
  validate_file_offset("File::write_at", "offset", offset, kMaxFileOffset - bytes.size());
  return make_task(run_blocking(&FileState::write, state, offset, std::move(bytes)));
}

Task<> File::append(std::string bytes) {
  const SharedFileState& state = get_state("File::append");
  require_file_option(*state, state->get_options().append, "File::append", "append");
  return make_task(run_blocking(&FileState::append, state, std::move(bytes)));
}

Task<std::uint64_t> File::size() const {
  return make_task(run_blocking(&FileState::get_size, get_state("File::size")));
}

Task<> File::truncate(std::uint64_t new_size) {
  const SharedFileState& state = get_state("File::truncate");
  require_file_option(*state, state->get_options().write || state->get_options().append,
                      "File::truncate", "write or append");
  validate_file_offset("File::truncate", "new_size", new_size);
  return make_task(run_blocking(&FileState::truncate, state, new_size));
}

Task<> File::sync() { return make_task(run_blocking(&FileState::sync, get_state("File::sync"))); }

Task<> File::close() { return close_file_state(get_state("File::close")); }

const std::filesystem::path& File::get_path() const {
  return get_state("File::get_path")->get_path();
}

int File::native_handle() const { return get_state("File::native_handle")->get_descriptor(); }

Descriptor File::release() {
  if (get_state("File::release").use_count() != 1) {
    throw std::logic_error(std::format("File::release: an operation on {} has not ended",
                                       detail::quote_path(get_path())));
  }
  Descriptor descriptor = state_->release();
  state_.reset();
  return descriptor;
}

}  // namespace evco
