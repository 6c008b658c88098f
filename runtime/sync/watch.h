#pragma once

#include <evco/runtime/base/errors.h>
#include <evco/runtime/sync/detail/broadcast_buffer.h>

#include <concepts>
#include <memory>
#include <system_error>
#include <utility>

namespace evco {

/// One current value, such as a configuration, whose changes tasks can wait for. The object is a
/// handle: copies share the value.
///
/// Thread safety: any thread. Each Receiver serves one task at a time.
template <std::copy_constructible T>
class Watch {
 public:
  /// Tracks which value a task has seen.
  class Receiver {
   public:
    /// For `subscribe`.
    explicit Receiver(detail::BroadcastBuffer::Cursor cursor) noexcept
        : cursor_(std::move(cursor)) {}

    /// Waits until the value has been set since the last call, or since `subscribe`, and returns
    /// the latest. Returns nullopt once the watch is closed and its last value has been returned.
    ///
    /// Cancellation: misses nothing.
    detail::BroadcastReceiveOperation<T> changed() noexcept {
      return {cursor_, detail::BroadcastBuffer::OnLag::kSkip};
    }

    /// Returns a copy of the current value.
    T get() const { return copy_latest_value(*cursor_.buffer); }

   private:
    detail::BroadcastBuffer::Cursor cursor_;
  };

  /// A watch whose value is `initial`.
  explicit Watch(T initial = T()) : buffer_(std::make_shared<detail::BroadcastBuffer>(1)) {
    set(std::move(initial));
  }
  /// Moving also copies, so that no handle is ever empty.
  Watch(const Watch&) = default;
  /// Makes this a handle of the other watch.
  Watch& operator=(const Watch&) = default;

  /// Returns a receiver of later changes. Call it before `get` to miss none.
  Receiver subscribe() const noexcept { return Receiver({buffer_, buffer_->get_end_sequence()}); }

  /// Returns a copy of the current value.
  T get() const { return copy_latest_value(*buffer_); }

  /// Replaces the value and wakes the receivers.
  ///
  /// Throws: std::system_error(Errc::closed).
  void set(T value) const {
    if (buffer_->publish(std::make_shared<T>(std::move(value)))) return;
    throw std::system_error(Errc::closed, "set a Watch");
  }

  /// Makes later calls of `set` fail, and ends the receivers' waits.
  void close() const noexcept { buffer_->close(); }

 private:
  static T copy_latest_value(const detail::BroadcastBuffer& buffer) {
    return *static_cast<const T*>(buffer.get_latest_value().get());
  }

  std::shared_ptr<detail::BroadcastBuffer> buffer_;
};

}  // namespace evco
