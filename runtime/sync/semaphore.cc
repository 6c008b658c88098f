#include <evco/runtime/sync/semaphore.h>

#include <algorithm>
#include <cstdint>
#include <mutex>

namespace evco {

Started Semaphore::AcquireOperation::start() {
  const std::lock_guard guard(semaphore_.lock_);
  if (semaphore_.try_take_permits(permit_count_)) {
    guard_ = Guard(semaphore_, permit_count_);
    return Started::kDone;
  }
  semaphore_.waiters_.push_back(*this);
  return Started::kWaiting;
}

bool Semaphore::AcquireOperation::try_select(const Loop& /*loop*/) noexcept {
  std::optional<Guard> guard = semaphore_.try_acquire(permit_count_);
  if (guard) guard_ = std::move(*guard);
  return guard.has_value();
}

bool Semaphore::AcquireOperation::withdraw() noexcept {
  WakeList woken;
  const std::lock_guard guard(semaphore_.lock_);
  if (!leave_queue()) return false;
  semaphore_.grant_permits(woken);  // A smaller request may have been waiting behind this one.
  return true;
}

std::optional<Semaphore::Guard> Semaphore::try_acquire(std::size_t permit_count) noexcept {
  const std::lock_guard guard(lock_);
  if (!try_take_permits(permit_count)) return std::nullopt;
  return Guard(*this, permit_count);
}

void Semaphore::release(std::size_t permit_count) noexcept {
  WakeList woken;
  const std::lock_guard guard(lock_);
  available_count_ += std::min(permit_count, SIZE_MAX - available_count_);
  grant_permits(woken);
}

std::size_t Semaphore::available() const noexcept {
  const std::lock_guard guard(lock_);
  return available_count_;
}

bool Semaphore::try_take_permits(std::size_t permit_count) noexcept {
  if (!waiters_.empty() || available_count_ < permit_count) return false;
  available_count_ -= permit_count;
  return true;
}

void Semaphore::grant_permits(WakeList& woken) noexcept {
  while (!waiters_.empty() && waiters_.front().permit_count_ <= available_count_) {
    AcquireOperation& waiter = waiters_.front();
    available_count_ -= waiter.permit_count_;
    waiter.guard_ = Guard(*this, waiter.permit_count_);
    woken.add(waiter);
  }
}

}  // namespace evco
