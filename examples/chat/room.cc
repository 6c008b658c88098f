#include <evco/examples/chat/room.h>
#include <evco/runtime/control/timeout.h>

#include <algorithm>
#include <format>

namespace chat {

evco::Task<> Room::add_member(const Member& member, std::string greeting) {
  const auto throttle_guard = co_await throttle_sender();
  const std::lock_guard lock(mutex_);
  member.send_queue->push(std::make_shared<const std::string>(std::move(greeting)));
  members_.push_back(&member);
  push_to_others(member, std::format("* {} joined\n", member.name.text));
}

void Room::remove_member(const Member& member, Announce announce) {
  const std::lock_guard lock(mutex_);
  if (std::erase(members_, &member) != 0 && announce == Announce::kYes) {
    push_to_others(member, std::format("* {} left\n", member.name.text));
  }
}

// [broadcast]
evco::Task<> Room::broadcast(const Member& sender, std::string lines) {
  const auto throttle_guard = co_await throttle_sender();
  const std::lock_guard lock(mutex_);
  push_to_others(sender, std::move(lines));
}
// [/broadcast]

std::string Room::format_member_names() const {
  const std::lock_guard lock(mutex_);
  std::string names;
  for (const Member* member : members_) names.append(" ").append(member->name.text);
  return names;
}

evco::Task<std::optional<evco::Mutex::Guard>> Room::throttle_sender() {
  // Passing `throttle_mutex_` between loops admits one message per loop iteration, and so costs
  // one send per member for each message. Without it, an iteration's messages share one send.
  if (const std::lock_guard lock(mutex_); full_queues_.empty()) co_return std::nullopt;

  evco::Mutex::Guard guard = co_await throttle_mutex_.lock();
  std::unique_lock lock(mutex_);
  const auto full_queues = full_queues_;
  const evco::Clock::time_point deadline = std::exchange(throttle_deadline_, {});
  lock.unlock();
  for (const auto& queue : full_queues) {
    const auto timeout = deadline - evco::Clock::now();
    if (!co_await evco::try_with_timeout(timeout, queue->wait_for_capacity())) break;
  }
  co_return std::move(guard);
}

void Room::push_to_others(const Member& sender, std::string lines) {
  const auto message = std::make_shared<const std::string>(std::move(lines));
  full_queues_.clear();
  for (const Member* member : members_) {
    SendQueue& queue = *member->send_queue;
    const bool is_full = member == &sender ? queue.is_full() : queue.push(message);
    if (is_full) full_queues_.push_back(member->send_queue);
  }
  if (full_queues_.empty()) return;
  throttle_deadline_ =
      std::max(throttle_deadline_, evco::Clock::now()) + compute_read_time(message->size());
}

}  // namespace chat
