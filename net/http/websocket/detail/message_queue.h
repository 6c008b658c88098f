#pragma once

#include <evco/net/http/websocket/detail/receive_operation.h>
#include <evco/net/http/websocket/message.h>
#include <evco/runtime/base/spin_lock.h>
#include <evco/runtime/block_pool.h>
#include <evco/runtime/sync/event.h>
#include <evco/runtime/sync/wait_queue.h>

#include <cstddef>
#include <exception>
#include <vector>

namespace evco::http::detail {

/// The received messages that the application has not taken, followed by the end of the input.
///
/// Protocol: one task pushes, and any number receive, on any thread. `lock_` guards all state.
/// Receivers wait only while the queue is empty, and a push passes its message to the first of
/// them. A queue that has reached its limit is full until it is empty again.
class MessageQueue {
 public:
  MessageQueue(const MessageQueue&) = delete;

  /// Returns whether there is capacity for more.
  bool push(WebSocketMessage message);

  /// After `push` has returned false, waits until the queue is empty or `interrupt_wait` is called.
  Event::WaitOperation wait_for_capacity() noexcept { return capacity_event_.wait(); }
  void interrupt_wait() noexcept;
  bool is_full() const noexcept;

  /// Makes receivers get `failure`, or nullopt if that is null, after the queued messages. Only
  /// the first call has an effect.
  void finish(std::exception_ptr failure) noexcept;

 protected:
  MessageQueue() = default;
  ~MessageQueue() = default;

  /// Called, perhaps repeatedly, once the queue is finished and the application has handled every
  /// message, which it shows by receiving again.
  virtual void on_input_handled() noexcept = 0;

 private:
  friend class ReceiveMessageOperation;

  static constexpr std::size_t kMaxQueuedBytes = 64 * 1024;
  static constexpr std::size_t kOverheadBytesPerMessage = 64;
  static constexpr std::size_t kMaxRetainedSlotCount = 16;

  using Messages = std::vector<WebSocketMessage, BlockAllocator<WebSocketMessage>>;

  Started start_receive(ReceiveMessageOperation& operation);
  void restore_message(WebSocketMessage message) noexcept;
  bool try_pass_to_receiver(WebSocketMessage& message, WakeList& woken) noexcept;

  mutable SpinLock lock_;
  bool is_finished_ = false;
  bool is_message_in_progress_ = false;
  bool is_wait_interrupted_ = false;
  Messages messages_;
  std::size_t front_index_ = 0;
  std::size_t pushed_bytes_ = 0;  // Since the queue was last empty.
  WaitQueue<ReceiveMessageOperation> receivers_;
  Event capacity_event_;
  std::exception_ptr failure_;
};

}  // namespace evco::http::detail
