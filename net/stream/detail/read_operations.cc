#include <evco/net/stream/detail/read_operations.h>
#include <evco/net/stream/detail/stream_core.h>

#include <algorithm>
#include <format>
#include <stdexcept>

namespace evco::detail {

void check_frame_format(const FrameFormat& format) {
  if (format.prefix_bytes >= 1 && format.prefix_bytes <= sizeof(std::uint64_t)) return;
  throw std::invalid_argument(
      std::format("FrameFormat: prefix_bytes ({}) must be from 1 to 8", format.prefix_bytes));
}

void ReadSliceOperation::restore_result() noexcept {
  if (std::exchange(has_value_, false)) core_.restore_input(consumed_);
}

bool ReadSliceOperation::deliver(std::size_t prefix_size, std::size_t size,
                                 std::size_t suffix_size) {
  consumed_ = core_.get_input().take(prefix_size + size + suffix_size);
  prefix_size_ = static_cast<std::uint8_t>(prefix_size);
  suffix_size_ = suffix_size;
  return has_value_ = true;
}

void ReadSliceOperation::on_eof() {
  if (!core_.get_input().empty()) fail_with(Errc::unexpected_eof);
}

bool ReadSomeOperation::try_take() {
  const std::size_t size = core_.get_input().size();
  return size != 0 && deliver(0, size, 0);
}

bool ReadExactOperation::try_take() {
  return core_.get_input().size() >= count_ && deliver(0, count_, 0);
}

bool ReadUntilOperation::try_complete(const Loop& current_loop) {
  return core_.can_take_input(current_loop) && try_take();
}

bool ReadUntilOperation::try_take() {
  const std::string_view input = core_.get_input().get_view();
  const bool is_line = delimiter_.empty();
  const std::size_t delimiter_size = is_line ? 1 : delimiter_.size();
  const std::size_t index =
      is_line ? input.find('\n', scanned_size_) : input.find(delimiter_, scanned_size_);
  if (index != std::string_view::npos) return deliver_frame({input.data(), index}, delimiter_size);

  scanned_size_ = input.size() - std::min(input.size(), delimiter_size - 1);
  if (scanned_size_ - (is_line && input.ends_with('\r') ? 1 : 0) <= max_bytes_) return false;
  fail_with_size_limit(max_bytes_);
  return true;
}

void ReadUntilOperation::on_eof() {
  const std::string_view input = core_.get_input().get_view();
  if (input.empty() || at_end_ == Unterminated::kError) return ReadSliceOperation::on_eof();
  deliver_frame(input, 0);
}

bool ReadUntilOperation::deliver_frame(std::string_view frame, std::size_t delimiter_size) {
  if (delimiter_.empty() && frame.ends_with('\r')) {
    frame.remove_suffix(1);
    ++delimiter_size;
  }
  if (frame.size() <= max_bytes_) return deliver(0, frame.size(), delimiter_size);
  fail_with_size_limit(max_bytes_);
  return true;
}

bool ReadFrameOperation::try_take() {
  const std::string_view input = core_.get_input().get_view();
  const std::size_t prefix_size = format_.prefix_bytes;
  if (input.size() < prefix_size) return false;
  std::uint64_t size = 0;
  for (const char byte : input.substr(0, prefix_size)) {
    size = size << 8 | static_cast<unsigned char>(byte);
  }
  if (size > format_.max_bytes) {
    fail_with_size_limit(format_.max_bytes);
    return true;
  }
  return input.size() - prefix_size >= size && deliver(prefix_size, size, 0);
}

void ReadIntoOperation::restore_result() noexcept {
  core_.restore_input({buffer_.data(), std::exchange(count_, 0)});
}

bool ReadIntoOperation::try_take() {
  InputBuffer& input = core_.get_input();
  if (count_ == 0 && !input.empty()) {
    count_ = input.get_view().copy(buffer_.data(), buffer_.size());
    input.consume(count_);
  }
  return count_ != 0 || buffer_.empty();
}

std::span<char> ReadIntoOperation::get_direct_buffer() noexcept {
  // Small reads use the stream's buffer, so that many of them share one system call.
  constexpr std::size_t kMinDirectReadBytes = 4096;
  return buffer_.size() >= kMinDirectReadBytes ? buffer_ : std::span<char>();
}

bool FillOperation::try_take() { return has_input_ = core_.get_input().size() >= min_size_; }

}  // namespace evco::detail
