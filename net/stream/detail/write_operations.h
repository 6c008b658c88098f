#pragma once

#include <evco/net/stream/detail/stream_operation.h>
#include <evco/net/stream/framing.h>
#include <evco/runtime/base/bytes.h>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace evco::detail {

/// Writes its parts as one unit. It borrows them while it is awaited or wrapped, as in a timeout,
/// through `to_operation`. Any other move, such as `spawn`'s, may outlive a temporary, and copies.
class WritePartsOperation : public WriteOperation {
 protected:
  struct Borrow {};

  using WriteOperation::WriteOperation;
  WritePartsOperation(WritePartsOperation&& other);  // NOLINT(*-noexcept-move-constructor)
  WritePartsOperation(Borrow /*tag*/, WritePartsOperation& other) noexcept
      : WriteOperation(static_cast<WriteOperation&&>(other)), copy_(std::move(other.copy_)) {}
  ~WritePartsOperation() = default;

  virtual std::span<const std::string_view> get_borrowed_parts() noexcept = 0;

  bool try_buffer(const Loop& current_loop, std::span<const std::string_view> borrowed_parts);

 private:
  struct Copy {
    std::string bytes;
    std::string_view view;
  };
  struct CopyDeleter {
    void operator()(Copy* copy) const noexcept;  // Out of line, to keep every co_await short.
  };

  std::span<const std::string_view> get_parts() noexcept;

  bool advance() final;
  bool adds_output() const noexcept final { return true; }
  bool has_begun() const noexcept final { return sent_size_ != 0; }
  bool try_buffer_remainder() noexcept final;

  std::size_t sent_size_ = 0;
  std::unique_ptr<Copy, CopyDeleter> copy_;
};

/// The arguments of a write of which some are temporaries. It owns those, and views the others.
template <Bytes... Arguments>
class OwnedParts {
 public:
  explicit OwnedParts(Arguments&&... arguments)
      : parts_(store<Arguments>(std::forward<Arguments>(arguments))...) {}

  /// The views are made here, because moving a short string moves its bytes.
  operator std::span<const std::string_view>() noexcept {
    views_ = std::apply([](const auto&... parts) { return std::array{to_string_view(parts)...}; },
                        parts_);
    return views_;
  }

 private:
  template <Bytes Argument>
  using Stored =
      std::conditional_t<TemporaryBytes<Argument>, std::remove_const_t<Argument>, std::string_view>;

  template <Bytes Argument>
  static Stored<Argument> store(Argument&& argument) {
    if constexpr (TemporaryBytes<Argument>) {
      return std::forward<Argument>(argument);
    } else {
      return to_string_view(argument);
    }
  }

  std::tuple<Stored<Arguments>...> parts_;
  std::array<std::string_view, sizeof...(Arguments)> views_;
};

/// `Parts` is an array or a span of views, or OwnedParts.
template <std::convertible_to<std::span<const std::string_view>> Parts>
class [[nodiscard]] WriteBytesOperation final : public WritePartsOperation {
 public:
  WriteBytesOperation(StreamCore& core, Parts parts) noexcept
      : WritePartsOperation(core), parts_(std::move(parts)) {}

  bool try_complete(const Loop& current_loop) { return try_buffer(current_loop, parts_); }

 private:
  WriteBytesOperation(Borrow tag, WriteBytesOperation& other) noexcept
      : WritePartsOperation(tag, other), parts_(std::move(other.parts_)) {}
  friend WriteBytesOperation to_operation(WriteBytesOperation&& write) noexcept {
    return {{}, write};
  }

  std::span<const std::string_view> get_borrowed_parts() noexcept override { return parts_; }

  Parts parts_;
};

class [[nodiscard]] WriteFrameOperation final : public WritePartsOperation {
 public:
  WriteFrameOperation(StreamCore& core, std::string_view payload, FrameFormat format);

  bool try_complete(const Loop& current_loop) {
    return try_buffer(current_loop, get_borrowed_parts());
  }

 private:
  WriteFrameOperation(Borrow tag, WriteFrameOperation& other) noexcept
      : WritePartsOperation(tag, other),
        prefix_(other.prefix_),
        prefix_size_(other.prefix_size_),
        parts_(other.parts_) {}
  friend WriteFrameOperation to_operation(WriteFrameOperation&& write) noexcept {
    return {{}, write};
  }

  std::span<const std::string_view> get_borrowed_parts() noexcept override;

  std::array<char, sizeof(std::uint64_t)> prefix_{};
  std::size_t prefix_size_;
  std::array<std::string_view, 2> parts_;
};

class [[nodiscard]] FlushOperation final : public WriteOperation {
 public:
  explicit FlushOperation(StreamCore& core) noexcept : WriteOperation(core) {}

 private:
  bool advance() override;
};

class [[nodiscard]] ShutdownWriteOperation final : public WriteOperation {
 public:
  explicit ShutdownWriteOperation(StreamCore& core) noexcept : WriteOperation(core) {}

 private:
  bool advance() override;
};

}  // namespace evco::detail
