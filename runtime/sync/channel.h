#pragma once

#include <evco/runtime/sync/detail/channel_handle.h>

#include <concepts>
#include <cstddef>
#include <memory>
#include <utility>

namespace evco {

/// The sending half of a channel from `make_channel`. Copies share the channel. It closes when the
/// last Sender has been destroyed and the last pending send has completed.
///
/// Throws: std::logic_error from every operation on an empty or moved-from Sender.
/// Thread safety: any number of tasks and threads may use one Sender.
template <std::move_constructible T>
class Sender : private detail::ChannelHandle<T, true> {
  using Handle = detail::ChannelHandle<T, true>;

 public:
  /// An empty handle. Assigning one releases a Sender: `sender = {};`.
  Sender() = default;
  /// For `make_channel`.
  explicit Sender(std::shared_ptr<detail::ChannelState<T>> state) noexcept
      : Handle(std::move(state)) {}

  using Handle::blocking_send;
  using Handle::send;
  using Handle::try_send;

  using Handle::capacity;
  using Handle::close;
  using Handle::closed;
  using Handle::size;
};

/// The receiving half of a channel from `make_channel`. Copies share the channel, and each value
/// goes to one of them. When the last Receiver has been destroyed and the last pending receive has
/// completed, sends fail and the buffered values are destroyed.
///
/// Throws: std::logic_error from every operation on an empty or moved-from Receiver.
/// Thread safety: any number of tasks and threads may use one Receiver.
template <std::move_constructible T>
class Receiver : private detail::ChannelHandle<T, true> {
  using Handle = detail::ChannelHandle<T, true>;

 public:
  /// The type of the channel's values.
  using value_type = T;

  /// An empty handle. Assigning one releases a Receiver: `receiver = {};`.
  Receiver() = default;
  /// For `make_channel`.
  explicit Receiver(std::shared_ptr<detail::ChannelState<T>> state) noexcept
      : Handle(std::move(state)) {}

  using Handle::blocking_receive;
  using Handle::receive;
  using Handle::receive_many;
  using Handle::try_receive;

  using Handle::capacity;
  using Handle::close;
  using Handle::closed;
  using Handle::size;
};

/// The result of `make_channel`.
template <std::move_constructible T>
struct ChannelHalves {
  Sender<T> sender;      ///< The first Sender.
  Receiver<T> receiver;  ///< The first Receiver.
};

/// Creates a bounded FIFO queue between tasks. Waiting senders and receivers are served in order.
/// Memory grows with the contents, up to `capacity` values. With a `capacity` of zero, a send waits
/// for a receiver.
///
///   auto [sender, receiver] = evco::make_channel<int>(64);
///   evco::spawn(produce, std::move(sender));  // The channel closes when `produce` ends.
///   while (auto value = co_await receiver.receive()) consume(*value);
template <std::move_constructible T>
ChannelHalves<T> make_channel(std::size_t capacity) {
  using Half = detail::ChannelHalf<T>;
  const auto state = std::make_shared<detail::ChannelState<T>>(capacity);
  Sender<T> sender(Half::create_handle(state, Half::Side::kSender));
  Receiver<T> receiver(Half::create_handle(state, Half::Side::kReceiver));
  return {std::move(sender), std::move(receiver)};
}

/// A channel as one handle that both sends and receives. Copies share the channel, which stays open
/// until `close`. It is otherwise the same as the halves from `make_channel`.
///
/// Thread safety: any number of senders and receivers, on any loops and threads.
template <std::move_constructible T>
class Channel : public detail::ChannelHandle<T, false> {
 public:
  /// The type of the channel's values.
  using value_type = T;

  /// With a `capacity` of zero, a send waits for a receiver.
  explicit Channel(std::size_t capacity)
      : detail::ChannelHandle<T, false>(std::make_shared<detail::ChannelState<T>>(capacity)) {
    this->state_->sender_handle = this->state_;
    this->state_->receiver_handle = this->state_;
  }

  /// Moving also copies, so that no handle is ever empty.
  Channel(const Channel&) = default;
  /// Makes this a handle of the other channel.
  Channel& operator=(const Channel&) = default;
};

}  // namespace evco
