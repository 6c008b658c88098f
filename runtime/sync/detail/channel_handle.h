#pragma once

#include <evco/runtime/base/errors.h>
#include <evco/runtime/sync/detail/channel_operations.h>
#include <evco/runtime/sync/detail/channel_state.h>
#include <evco/runtime/waiter.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace evco::detail {

/// The members of Channel, Sender and Receiver; each hides those that it does not offer. If
/// `kIsNullable`, the handle may be empty, and every member then throws std::logic_error.
template <std::move_constructible T, bool kIsNullable>
class ChannelHandle {
  using State = ChannelState<T>;

 public:
  /// Waits for capacity and appends the value. If that fails or times out,
  /// `send(std::move(value))` has moved the value back by the end of the expression that both
  /// creates and awaits the send, directly or through timeouts, `as_result`, `shield`, `select` and
  /// `when_*`. T must be copyable, move-assignable or nothrow-movable for that.
  ///
  /// Throws: std::system_error(Errc::closed) if the channel is closed first.
  /// Cancellation: sends nothing.
  ChannelSendOperation<T> send(T&& value,
                               typename ChannelSendOperation<T>::SourceGuard&& guard = {}) const
    requires(!std::is_trivially_copy_constructible_v<T>)
  {
    return {get_state(), value, guard};
  }
  /// Sends a copy of `value`.
  ChannelSendOperation<T> send(const T& value) const
    requires std::copy_constructible<T>
  {
    return {get_state(), value};
  }

  /// Returns false if the channel is full or closed; `value` has then not been moved from.
  [[nodiscard]] bool try_send(T&& value) const {
    return get_state().send(value, nullptr) == ChannelStatus::kDone;
  }
  /// Tries to send a copy of `value`.
  [[nodiscard]] bool try_send(const T& value) const
    requires std::copy_constructible<T>
  {
    return try_send(T(value));
  }

  /// `send` for a thread without a loop.
  ///
  /// Throws: std::logic_error on a loop's thread.
  void blocking_send(T&& value) const { run_blocking_operation(send(std::move(value))); }
  /// Sends a copy of `value` from a thread without a loop.
  void blocking_send(const T& value) const
    requires std::copy_constructible<T>
  {
    run_blocking_operation(send(value));
  }

  /// Waits for the next value. Returns nullopt once the channel is closed and drained.
  ///
  /// Throws: what T's move constructor throws; the value then stays in the channel.
  /// Cancellation: takes nothing.
  ChannelReceiveOperation<T> receive() const noexcept(!kIsNullable) {
    return ChannelReceiveOperation<T>(get_state());
  }

  /// Waits for a value, and returns it with those behind it, up to `max_count`. The vector is empty
  /// once the channel is closed and drained.
  ///
  /// Throws: std::invalid_argument if `max_count` is zero.
  /// Cancellation: takes nothing.
  ChannelReceiveManyOperation<T> receive_many(std::size_t max_count = SIZE_MAX) const {
    if (max_count == 0)
      throw std::invalid_argument("Channel::receive_many: max_count (0) must be at least 1");
    return {get_state(), max_count};
  }

  /// Returns nullopt if no value is available now.
  [[nodiscard]] std::optional<T> try_receive() const {
    ChannelReceiveOperation<T> operation(get_state());
    operation.try_receive();
    return operation.result();
  }

  /// `receive` for a thread without a loop.
  ///
  /// Throws: std::logic_error on a loop's thread.
  std::optional<T> blocking_receive() const { return run_blocking_operation(receive()); }

  /// Closes the channel for all handles: waiting and later sends fail, and receivers get the
  /// buffered values and then the end.
  void close() const noexcept(!kIsNullable) { get_state().close(); }

  /// Whether sends fail.
  bool closed() const noexcept(!kIsNullable) { return get_state().is_closed(); }
  /// The number of buffered values. Values that a combinator has restored may exceed the capacity.
  std::size_t size() const noexcept(!kIsNullable) { return get_state().get_size(); }
  /// The number of buffered values at which a send waits.
  std::size_t capacity() const noexcept(!kIsNullable) { return get_state().get_capacity(); }

 protected:
  ChannelHandle() = default;
  explicit ChannelHandle(std::shared_ptr<State> state) noexcept : state_(std::move(state)) {}

  std::shared_ptr<State> state_;

 private:
  State& get_state() const noexcept(!kIsNullable) {
    if constexpr (kIsNullable) {
      if (!state_) [[unlikely]]
        throw_logic_error("Sender or Receiver: the handle is empty or has been moved from");
    }
    return *state_;
  }

  template <Operation Op>
  static auto run_blocking_operation(Op operation) {
    require_plain_thread(
        "Channel::blocking_send, blocking_receive: called on a loop's thread; use co_await");
    wait_blocking(operation.prepare_waiter());
    return operation.result();
  }
};

/// Shared by all Senders or by all Receivers of a channel. Closes it when the last is destroyed.
template <std::move_constructible T>
class ChannelHalf {
 public:
  enum class Side : bool { kSender, kReceiver };

  /// Returns a pointer to `state` that shares the ownership of a new half.
  static std::shared_ptr<ChannelState<T>> create_handle(
      const std::shared_ptr<ChannelState<T>>& state, Side side) {
    std::shared_ptr<ChannelState<T>> handle(std::make_shared<ChannelHalf>(state, side),
                                            state.get());
    (side == Side::kSender ? state->sender_handle : state->receiver_handle) = handle;
    return handle;
  }

  ChannelHalf(std::shared_ptr<ChannelState<T>> state, Side side) noexcept
      : state_(std::move(state)), side_(side) {}
  ChannelHalf(const ChannelHalf&) = delete;
  ~ChannelHalf() {
    state_->close();
    // A buffered request may hold a OneshotSender, whose receiver would otherwise wait forever.
    if (side_ == Side::kReceiver) state_->discard_values();
  }

 private:
  std::shared_ptr<ChannelState<T>> state_;
  Side side_;
};

}  // namespace evco::detail
