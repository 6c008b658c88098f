#pragma once

#include <evco/net/http/message/body_source.h>
#include <evco/net/http/message/body_writer.h>
#include <evco/net/http/message/headers.h>
#include <evco/runtime/base/buffer_slice.h>
#include <evco/runtime/base/descriptor.h>
#include <evco/runtime/task/task.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace evco::http {

/// A coroutine that takes an `Argument`. It may be move-only or `mutable`, and is called once.
template <class Function, class Argument>
concept TaskFunction = std::move_constructible<Function> && std::invocable<Function&, Argument> &&
                       std::same_as<std::invoke_result_t<Function&, Argument>, Task<>>;

namespace detail {

/// Type-erases a move-only function. C++20 lacks `std::move_only_function`.
template <class Argument, TaskFunction<Argument> Function>
std::function<Task<>(Argument)> erase_task_function(Function function) {
  // A coroutine, so that `argument` outlives a function that takes it by reference.
  return [shared = std::make_shared<Function>(std::move(function))](Argument argument) -> Task<> {
    co_await std::invoke(*shared, std::forward<Argument>(argument));
  };
}

}  // namespace detail

/// The content of a request or a response, which is read once. A received body is read from its
/// connection on demand, so a slow reader slows the sender. Any body can be moved into another
/// message, which streams it.
///
///   while (auto bytes = co_await request.body().read_some()) co_await store(*bytes);
///
/// Throws: reads throw an Error if a received body is truncated, malformed or timed out, and
/// std::system_error if its connection fails or its response has been sent.
/// Thread safety: one reader at a time, on any thread.
class Body {
 public:
  /// The default limit of `read_all`.
  static constexpr std::size_t kDefaultMaxBytes = 16 * 1024 * 1024;

  Body() = default;
  /// Copies `bytes`, or shares them if they are a BufferSlice.
  template <std::convertible_to<BufferSlice> Text>
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): a Body is not convertible.
  Body(Text&& bytes) : bytes_(std::forward<Text>(bytes)) {}
  Body(Body&&) noexcept = default;
  Body& operator=(Body&&) noexcept = default;

  /// The bytes that `source` supplies.
  static Body from_source(std::shared_ptr<BodySource> source) noexcept {
    Body body;
    body.source_ = std::move(source);
    return body;
  }

  /// `count` bytes of an open file from `offset`. A plain connection sends them by `sendfile`.
  ///
  /// Throws: std::invalid_argument if `file` is null or not open.
  static Body from_file(std::shared_ptr<const Descriptor> file, std::uint64_t offset,
                        std::uint64_t count);

  /// The bytes that `producer(writer)` writes. It starts when the body is sent or read, and is
  /// cancelled if the body is abandoned. With a `size`, writing any other number is an error.
  template <TaskFunction<BodyWriter&> Producer>
  static Body from_producer(Producer producer, std::optional<std::uint64_t> size = std::nullopt) {
    return from_erased_producer(detail::erase_task_function<BodyWriter&>(std::move(producer)),
                                size);
  }

  /// Waits for at least one byte. Returns nullopt at the end of the body.
  ///
  /// Cancellation: loses nothing.
  Task<std::optional<BufferSlice>> read_some();

  /// Returns the rest of the body.
  ///
  /// Throws: Error, with status 413 for a request, as soon as the declared or the received size
  /// exceeds `max_bytes`.
  /// Cancellation: the bytes read so far remain in the body.
  Task<std::string> read_all(std::size_t max_bytes = kDefaultMaxBytes);

  /// Writes the rest of the body and its trailers. A producer runs inside this call.
  ///
  /// Cancellation: the body cannot be used again.
  Task<> write_to(BodyWriter& writer);

  /// Returns the number of unread bytes, if that is known.
  std::optional<std::uint64_t> get_size() const noexcept {
    if (!source_) return bytes_.size();
    const std::optional<std::uint64_t> size = source_->get_size();
    if (!size) return std::nullopt;
    return *size + bytes_.size();
  }

  /// Returns the trailer fields, which are complete once the body has been read to its end.
  const Headers& get_trailers() const noexcept;

  /// Returns the unread bytes if all of them are in memory, and otherwise null.
  const BufferSlice* get_bytes() const noexcept { return source_ ? nullptr : &bytes_; }

  /// Keeps `owner` alive for as long as a producer or source of this body may refer to it.
  void retain_owner(std::shared_ptr<const void> owner);

  /// Sets the kind of message that an in-memory body was received in; see `create_message_error`.
  void set_message_kind(MessageKind kind) noexcept { message_kind_ = kind; }
  /// Returns the kind of message that the body was received in.
  MessageKind get_message_kind() const noexcept {
    return source_ ? source_->get_message_kind() : message_kind_;
  }

 private:
  static Body from_erased_producer(std::function<Task<>(BodyWriter&)> producer,
                                   std::optional<std::uint64_t> size);

  BufferSlice bytes_;  // Precedes the bytes of `source_`.
  std::shared_ptr<BodySource> source_;
  MessageKind message_kind_ = MessageKind::kRequest;
};

}  // namespace evco::http
