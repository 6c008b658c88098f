#pragma once

#include <evco/runtime/base/errors.h>
#include <evco/runtime/sync/detail/broadcast_buffer.h>
#include <evco/runtime/sync/lagged.h>

#include <concepts>
#include <cstddef>
#include <memory>
#include <system_error>
#include <utility>

namespace evco {

/// Sends each value to every receiver, in one order. It retains the latest `capacity` values and
/// never waits for a slow receiver. The object is a handle: copies share one broadcast.
///
/// Thread safety: any thread. Each Receiver serves one task at a time.
template <std::copy_constructible T>
class Broadcast {
 public:
  /// A position in the broadcast. A copy continues from the same position, independently.
  class Receiver {
   public:
    /// For `subscribe`.
    explicit Receiver(detail::BroadcastBuffer::Cursor cursor) noexcept
        : cursor_(std::move(cursor)) {}

    /// Waits for the next value and returns a copy, or nullopt once closed and drained.
    ///
    /// Throws: Lagged if values were evicted unread. The next call returns the oldest retained.
    /// Cancellation: skips nothing.
    detail::BroadcastReceiveOperation<T> receive() noexcept {
      return {cursor_, detail::BroadcastBuffer::OnLag::kThrow};
    }

   private:
    detail::BroadcastBuffer::Cursor cursor_;
  };

  /// Throws: std::invalid_argument if `capacity` is zero.
  explicit Broadcast(std::size_t capacity)
      : buffer_(std::make_shared<detail::BroadcastBuffer>(capacity)) {}
  /// Moving also copies, so that no handle is ever empty.
  Broadcast(const Broadcast&) = default;
  /// Makes this a handle of the other broadcast.
  Broadcast& operator=(const Broadcast&) = default;

  /// Returns a receiver of every value that is sent from now on.
  Receiver subscribe() const noexcept { return Receiver({buffer_, buffer_->get_end_sequence()}); }

  /// Publishes `value` without waiting.
  ///
  /// Throws: std::system_error(Errc::closed).
  void send(T value) const {
    if (buffer_->publish(std::make_shared<T>(std::move(value)))) return;
    throw std::system_error(Errc::closed, "send on a Broadcast");
  }

  /// Makes later sends fail. Receivers get the retained values and then the end.
  void close() const noexcept { buffer_->close(); }

 private:
  std::shared_ptr<detail::BroadcastBuffer> buffer_;
};

}  // namespace evco
