#pragma once

#include <evco/net/stream/detail/stream_operation.h>
#include <evco/net/stream/framing.h>
#include <evco/runtime/base/buffer_slice.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

namespace evco::detail {

/// Throws: std::invalid_argument.
void check_frame_format(const FrameFormat& format);

/// A read that returns a BufferSlice, or nullopt at a clean end.
class ReadSliceOperation : public ReadOperation {
 public:
  std::optional<BufferSlice> result() noexcept {
    if (!has_value_) [[unlikely]]
      return std::nullopt;
    consumed_.remove_prefix(prefix_size_);
    consumed_.remove_suffix(suffix_size_);
    return std::move(consumed_);
  }

  /// Instead of `result`: returns the bytes, with their framing, to the front of the stream.
  void restore_result() noexcept;

 protected:
  using ReadOperation::ReadOperation;
  ReadSliceOperation(ReadSliceOperation&&) = default;
  ~ReadSliceOperation() = default;

  /// Consumes a prefix, the `size` bytes of the result, and a suffix. Returns true.
  bool deliver(std::size_t prefix_size, std::size_t size, std::size_t suffix_size);
  /// Fails if input remains.
  void on_eof() override;

 private:
  bool has_value_ = false;
  std::uint8_t prefix_size_ = 0;
  std::size_t suffix_size_ = 0;
  BufferSlice consumed_;
};

class [[nodiscard]] ReadSomeOperation final : public ReadSliceOperation {
 public:
  explicit ReadSomeOperation(StreamCore& core) noexcept : ReadSliceOperation(core) {}

 private:
  bool try_take() override;
};

class [[nodiscard]] ReadExactOperation final : public ReadSliceOperation {
 public:
  ReadExactOperation(StreamCore& core, std::size_t count) noexcept
      : ReadSliceOperation(core), count_(count) {}

 private:
  bool try_take() override;

  std::size_t count_;
};

class [[nodiscard]] ReadUntilOperation final : public ReadSliceOperation {
 public:
  /// An empty `delimiter` means "\n" or "\r\n".
  ReadUntilOperation(StreamCore& core, std::string_view delimiter, std::size_t max_bytes,
                     Unterminated at_end) noexcept
      : ReadSliceOperation(core), delimiter_(delimiter), max_bytes_(max_bytes), at_end_(at_end) {}

  bool try_complete(const Loop& current_loop);

 private:
  bool try_take() override;
  void on_eof() override;
  void on_input_restored() noexcept override { scanned_size_ = 0; }
  bool deliver_frame(std::string_view frame, std::size_t delimiter_size);

  std::string_view delimiter_;
  std::size_t max_bytes_;
  std::size_t scanned_size_ = 0;  // No delimiter starts before this index.
  Unterminated at_end_;
};

class [[nodiscard]] ReadFrameOperation final : public ReadSliceOperation {
 public:
  ReadFrameOperation(StreamCore& core, FrameFormat format)
      : ReadSliceOperation(core), format_(format) {
    check_frame_format(format);
  }

 private:
  bool try_take() override;

  FrameFormat format_;
};

class [[nodiscard]] ReadIntoOperation final : public ReadOperation {
 public:
  ReadIntoOperation(StreamCore& core, std::span<char> buffer) noexcept
      : ReadOperation(core), buffer_(buffer) {}

  std::size_t result() const noexcept { return count_; }
  /// Instead of `result`: returns the bytes to the front of the stream.
  void restore_result() noexcept;

 private:
  bool try_take() override;
  std::span<char> get_direct_buffer() noexcept override;
  void on_direct_receive(std::size_t byte_count) noexcept override { count_ = byte_count; }

  std::span<char> buffer_;
  std::size_t count_ = 0;
};

/// A read that consumes nothing, and returns whether the input that it waits for has arrived.
class PeekOperation : public ReadOperation {
 public:
  bool result() const noexcept { return has_input_; }
  void restore_result() const noexcept {}

 protected:
  using ReadOperation::ReadOperation;
  PeekOperation(PeekOperation&&) = default;
  ~PeekOperation() = default;

  bool has_input_ = false;
};

class [[nodiscard]] FillOperation final : public PeekOperation {
 public:
  FillOperation(StreamCore& core, std::size_t min_size) noexcept
      : PeekOperation(core), min_size_(min_size) {}

 private:
  bool try_take() override;

  std::size_t min_size_;
};

}  // namespace evco::detail
