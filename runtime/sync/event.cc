#include <evco/runtime/sync/event.h>

#include <mutex>

namespace evco {

Started Event::WaitOperation::start() {
  const std::lock_guard guard(event_.lock_);
  if (event_.is_set_) return Started::kDone;
  event_.waiters_.push_back(*this);
  return Started::kWaiting;
}

bool Event::WaitOperation::withdraw() noexcept {
  const std::lock_guard guard(event_.lock_);
  return leave_queue();
}

void Event::set() noexcept {
  WakeList woken;
  const std::lock_guard guard(lock_);
  is_set_ = true;
  woken.add_all(waiters_);
}

void Event::reset() noexcept {
  const std::lock_guard guard(lock_);
  is_set_ = false;
}

bool Event::is_set() const noexcept {
  const std::lock_guard guard(lock_);
  return is_set_;
}

}  // namespace evco
