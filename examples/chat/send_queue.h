#pragma once

#include <evco/net/stream/stream.h>
#include <evco/runtime/base/clock.h>
#include <evco/runtime/sync/event.h>
#include <evco/runtime/task/task.h>

#include <chrono>
#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace chat {

/// One or more complete lines, shared by all recipients.
using Message = std::shared_ptr<const std::string>;

/// Returns the time to read `byte_count` bytes at the minimum supported rate, 64 KiB/s.
constexpr evco::Clock::duration compute_read_time(std::size_t byte_count) {
  return evco::Clock::duration(std::chrono::seconds(1)) * static_cast<long>(byte_count) /
         (64 * 1024);
}

/// The messages that are pending for one client.
///
/// Protocol: any task calls `push`, and one task runs `write_messages`. `mutex_` guards the queue
/// and every change to the two events, so they always reflect its state.
///
/// Thread safety: any loop.
class SendQueue {
 public:
  /// Never waits. Returns true if the backlog is full; the caller then waits for
  /// `wait_for_capacity`, for at most the message's `compute_read_time`.
  bool push(Message message);

  bool is_full() const;

  /// Waits until the backlog is not full or the queue is closed.
  auto wait_for_capacity() { return has_capacity_.wait(); }

  /// Discards later pushes. Queued messages are still written.
  void close();

  /// Writes messages until the queue is closed and empty, or the connection fails. Resets a client
  /// whose backlog is full and who is one second behind the minimum rate.
  evco::Task<> write_messages(evco::Stream& client);

 private:
  std::vector<Message> take_messages();
  void record_write(std::size_t byte_count);
  bool is_too_slow(const evco::Stream& client) const;

  mutable std::mutex mutex_;
  std::vector<Message> messages_;
  std::size_t backlog_bytes_ = 0;  // Pushed, and not yet accepted by the stream.
  bool is_full_ = false;
  bool is_closed_ = false;
  evco::Event has_messages_;
  evco::Event has_capacity_;

  // Used only by `write_messages`.
  evco::Clock::time_point read_deadline_;  // When all written bytes are read at the minimum rate.
  bool was_full_ = false;
};

}  // namespace chat
