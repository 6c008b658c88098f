#pragma once

#include <evco/runtime/base/cpu.h>

#include <atomic>

namespace evco {

namespace detail {

/// Spins, then yields, then sleeps, while another thread holds a resource for a few instructions.
class Backoff {
 public:
  void wait() noexcept;

 private:
  int attempt_count_ = 0;
};

}  // namespace detail

/// A one-byte lock for critical sections of a few instructions, such as linking a waiter into a
/// queue. Never hold it across a `co_await`; use `Mutex` for that.
class SpinLock {
 public:
  /// Blocks the thread until it holds the lock. Not recursive.
  void lock() noexcept {
    if (is_locked_.exchange(true, std::memory_order_acquire)) [[unlikely]]
      lock_contended();
  }
  /// Releases the lock, which the caller must hold.
  void unlock() noexcept { is_locked_.store(false, std::memory_order_release); }

 private:
  void lock_contended() noexcept;

  std::atomic<bool> is_locked_ = false;  // Acquire and release order the guarded data.
};

}  // namespace evco
