#pragma once

#include <evco/runtime/base/spin_lock.h>
#include <evco/runtime/scheduler/detail/scheduler.h>

#include <atomic>
#include <concepts>
#include <cstdint>

namespace evco::detail {

/// A SpinLock that costs no atomic read-modify-write for a loop that is its only user.
///
/// Protocol (an asymmetric Dekker lock):
/// 1. A loop that takes `lock_` `bias_threshold_` times in a row stores itself in `bias_`.
/// 2. From then on it locks by setting `owner_holds_lock_` and reading `bias_` again, with only a
///    compiler fence between the two.
/// 3. Any other thread takes `lock_`, clears `bias_`, runs a memory barrier on every thread with
///    `membarrier`, and waits until `owner_holds_lock_` is false. That takes microseconds, so each
///    revocation doubles the threshold.
/// 4. If `membarrier` fails, as under a later seccomp filter, biasing is disabled for the whole
///    process; see `synchronize_with_bias_owners`.
class BiasedLock {
 public:
  class [[nodiscard]] Guard {
   public:
    /// `caller` is `Scheduler::current()`.
    Guard(BiasedLock& lock, const Scheduler* caller) noexcept
        : lock_(lock), is_biased_(lock.try_lock_biased(caller)) {
      if (!is_biased_) [[unlikely]]
        lock.lock_slow_path(caller);
    }
    Guard(const Guard&) = delete;
    ~Guard() {
      if (is_biased_) [[likely]] {
        lock_.unlock_biased();
      } else {
        lock_.lock_.unlock();
      }
    }

   private:
    BiasedLock& lock_;
    bool is_biased_;
  };

  BiasedLock() = default;
  /// Waits for a holder to unlock: its critical section may be what allowed the destruction.
  ~BiasedLock() {
    lock_.lock();
    wait_for_bias_owner();
  }

  /// Returns the result of `action` under the lock, or false if `caller` does not have the bias.
  template <std::predicate Action>
  [[gnu::always_inline]] bool invoke_if_biased(const Scheduler& caller, Action action) noexcept {
    if (!try_lock_biased(&caller)) return false;
    const bool result = action();
    unlock_biased();
    return result;
  }

  /// Allows the locks of this process to be biased. It is fastest before a second thread starts.
  static void enable_bias() noexcept;

  /// The loop that last took the slow path. A hint, readable on any thread.
  const Scheduler* get_last_holder() const noexcept {
    return last_holder_.load(std::memory_order_relaxed);
  }

 private:
  [[gnu::always_inline]] bool try_lock_biased(const Scheduler* caller) noexcept {
    if (bias_.load(std::memory_order_relaxed) != caller) return false;
    owner_holds_lock_.store(true, std::memory_order_relaxed);
    // The other half of this fence is `synchronize_with_bias_owners`.
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (bias_.load(std::memory_order_relaxed) != caller ||
        !is_bias_enabled_.load(std::memory_order_relaxed)) [[unlikely]] {
      unlock_biased();
      return false;
    }
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return true;
  }
  void unlock_biased() noexcept { owner_holds_lock_.store(false, std::memory_order_release); }

  void wait_for_bias_owner() const noexcept {
    for (Backoff backoff; owner_holds_lock_.load(std::memory_order_acquire);) backoff.wait();
  }

  void lock_slow_path(const Scheduler* caller) noexcept;
  static void synchronize_with_bias_owners() noexcept;

  alignas(kCacheLine) static constinit inline std::atomic<bool> is_bias_enabled_ = false;

  // `this` means unbiased, because null is a plain thread. A loop stores itself while it holds
  // `lock_`, which orders the guarded data for its first biased acquisition.
  std::atomic<const void*> bias_ = this;
  // Release and acquire order the guarded data for the thread that revokes the bias.
  std::atomic<bool> owner_holds_lock_ = false;

  SpinLock lock_;
  std::uint32_t consecutive_lock_count_ = 0;
  std::uint32_t bias_threshold_ = 256;
  std::atomic<const Scheduler*> last_holder_ = nullptr;
  // Only one loop ever gets the bias: after a revocation it may still write `owner_holds_lock_`.
  const Scheduler* bias_owner_ = nullptr;
};

}  // namespace evco::detail
