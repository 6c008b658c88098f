#pragma once

#include <evco/examples/chat/name.h>
#include <evco/examples/chat/send_queue.h>
#include <evco/runtime/base/clock.h>
#include <evco/runtime/sync/mutex.h>
#include <evco/runtime/task/task.h>

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace chat {

struct Member {
  Name name;
  std::shared_ptr<SendQueue> send_queue;
};

/// A set of members that receive each other's messages, all in the same order.
///
/// Protocol:
/// 1. `mutex_` is held while a message is pushed to every member, which fixes the order. It is
///    never held across a `co_await`.
/// 2. While no member's backlog is full, senders take no other lock and never wait.
/// 3. Otherwise they queue on `throttle_mutex_`. Its holder waits until the full backlogs have
///    capacity, or for the previous message's `compute_read_time` if that is shorter.
///
/// Thread safety: any loop.
class Room {
 public:
  enum class Announce : bool { kNo, kYes };

  explicit Room(std::string name) : name_(std::move(name)) {}

  const std::string& get_name() const { return name_; }

  /// Sends `greeting` and then all later messages to `member`, which must be removed before it is
  /// destroyed.
  evco::Task<> add_member(const Member& member, std::string greeting);

  void remove_member(const Member& member, Announce announce);

  /// Sends complete lines to all members except `sender`.
  evco::Task<> broadcast(const Member& sender, std::string lines);

  /// Returns the members' names in join order, each preceded by a space.
  std::string format_member_names() const;

 private:
  /// The caller keeps the result until it has pushed its message.
  evco::Task<std::optional<evco::Mutex::Guard>> throttle_sender();

  /// Requires `mutex_`.
  void push_to_others(const Member& sender, std::string lines);

  const std::string name_;
  evco::Mutex throttle_mutex_;

  mutable std::mutex mutex_;
  std::vector<const Member*> members_;
  std::vector<std::shared_ptr<SendQueue>> full_queues_;  // As of the last message.
  evco::Clock::time_point throttle_deadline_;
};

}  // namespace chat
