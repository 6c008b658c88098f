#include <evco/runtime/base/spin_lock.h>

#include <chrono>
#include <thread>

namespace evco {

void detail::Backoff::wait() noexcept {
  constexpr int kSpinCount = 64;
  constexpr int kYieldCount = 16;
  // The holder has probably been preempted. Only sleeping is certain to release this CPU.
  if (attempt_count_ == kSpinCount + kYieldCount)
    return std::this_thread::sleep_for(std::chrono::microseconds(50));
  attempt_count_++ < kSpinCount ? cpu_relax() : std::this_thread::yield();
}

void SpinLock::lock_contended() noexcept {
  detail::Backoff backoff;
  while (is_locked_.load(std::memory_order_relaxed) ||
         is_locked_.exchange(true, std::memory_order_acquire)) {
    backoff.wait();
  }
}

}  // namespace evco
