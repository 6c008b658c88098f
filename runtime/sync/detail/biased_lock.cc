#include <evco/runtime/sync/detail/biased_lock.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <mutex>

namespace evco::detail {
namespace {

bool call_membarrier(int command) noexcept { return syscall(SYS_membarrier, command, 0, 0) == 0; }

}  // namespace

void BiasedLock::enable_bias() noexcept {
  // Once only, so that a later Runtime cannot undo `synchronize_with_bias_owners`.
  static constinit std::once_flag once;
  std::call_once(once, [] {
    is_bias_enabled_.store(call_membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED));
  });
}

// On return, a bias owner either has a visible `owner_holds_lock_` or will fail its second check.
void BiasedLock::synchronize_with_bias_owners() noexcept {
  if (is_bias_enabled_.load() && call_membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED)) return;
  // Without the system call, no thread can force a barrier on another, and asking the owner for one
  // would deadlock if it is blocked on the caller. So disable every bias, and wait once per process
  // for the owners' earlier stores to become visible. A store buffer drains within microseconds,
  // and at each context switch; the grace period is also two timer ticks at the lowest CONFIG_HZ.
  static constinit std::once_flag once;
  std::call_once(once, [] {
    constexpr std::chrono::milliseconds kGracePeriod(20);
    is_bias_enabled_.store(false);
    const auto deadline = std::chrono::steady_clock::now() + kGracePeriod;
    for (Backoff backoff; std::chrono::steady_clock::now() < deadline;) backoff.wait();
  });
}

void BiasedLock::lock_slow_path(const Scheduler* caller) noexcept {
  constexpr std::uint32_t kMaxBiasThreshold = 1U << 20;
  lock_.lock();
  if (bias_.load(std::memory_order_relaxed) != this) {
    bias_.store(this, std::memory_order_relaxed);
    synchronize_with_bias_owners();
    wait_for_bias_owner();
    bias_threshold_ = std::min(2 * bias_threshold_, kMaxBiasThreshold);
  }
  if (get_last_holder() != caller) {
    last_holder_.store(caller, std::memory_order_relaxed);
    consecutive_lock_count_ = 0;
  }
  if (++consecutive_lock_count_ < bias_threshold_ || caller == nullptr) return;
  consecutive_lock_count_ = 0;
  if (!is_bias_enabled_.load(std::memory_order_relaxed)) return;
  if (bias_owner_ == nullptr) bias_owner_ = caller;
  if (bias_owner_ == caller) bias_.store(caller, std::memory_order_relaxed);
}

}  // namespace evco::detail
