#include <evco/runtime/scheduler/detail/remote_queue.h>

#include <thread>
#include <utility>

namespace evco::detail {

std::size_t RemoteQueue::take_into(JobQueue& queue) noexcept {
  if (!has_jobs()) return 0;
  auto* const newest = reinterpret_cast<Job*>(head_.exchange(kRunning, std::memory_order_acquire));
  Job* oldest = nullptr;
  std::size_t count = 0;
  for (Job* job = newest; job != nullptr; ++count) {
    Job* const older = std::exchange(job->next, oldest);
    oldest = std::exchange(job, older);
  }
  queue.append(*oldest, *newest);
  return count;
}

bool RemoteQueue::try_park() noexcept {
  std::uintptr_t expected = kRunning;
  is_parked_ = head_.compare_exchange_strong(expected, kParked, std::memory_order_relaxed);
  return is_parked_;
}

bool RemoteQueue::try_close() noexcept {
  std::uintptr_t expected = kRunning;
  return head_.compare_exchange_strong(expected, kClosed, std::memory_order_release,
                                       std::memory_order_relaxed);
}

void RemoteQueue::unpark() noexcept {
  if (!std::exchange(is_parked_, false)) return;
  // If kParked is gone, exactly one sender has replaced it and is responsible for the wake-up.
  std::uintptr_t expected = kParked;
  if (!head_.compare_exchange_strong(expected, kRunning, std::memory_order_relaxed))
    ++started_wakeup_count_;
}

void RemoteQueue::wait_for_wakeups() const noexcept {
  while (finished_wakeup_count_.load(std::memory_order_acquire) != started_wakeup_count_)
    std::this_thread::yield();
}

}  // namespace evco::detail
