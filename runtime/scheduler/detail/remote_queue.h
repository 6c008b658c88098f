#pragma once

#include <evco/runtime/base/cpu.h>
#include <evco/runtime/scheduler/detail/job.h>

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace evco::detail {

/// The lock-free multi-producer queue through which other threads send jobs to a loop.
///
/// Protocol: `head_` is kRunning, kParked, kClosed or a list of jobs, newest first. Senders change
/// it only by pushing. The loop changes a list to kRunning, and kRunning to kParked or kClosed. The
/// one sender that replaces kParked wakes the loop.
class alignas(kCacheLine) RemoteQueue {
 public:
  enum class PushResult : std::uint8_t {
    kQueued,
    kQueuedNeedsWakeup,  ///< The caller must wake the loop, then call `finish_wakeup`.
    kClosed,
  };

  /// From any thread.
  PushResult push(Job& job) noexcept {
    std::uintptr_t head = head_.load(std::memory_order_acquire);
    do {
      if (head == kClosed) return PushResult::kClosed;
      job.next = head == kParked ? nullptr : reinterpret_cast<Job*>(head);
    } while (!head_.compare_exchange_weak(head, reinterpret_cast<std::uintptr_t>(&job),
                                          std::memory_order_acq_rel, std::memory_order_acquire));
    return head == kParked ? PushResult::kQueuedNeedsWakeup : PushResult::kQueued;
  }

  /// From any thread. The sender's last access to the loop.
  void finish_wakeup() noexcept { finished_wakeup_count_.fetch_add(1, std::memory_order_release); }

  bool is_closed() const noexcept { return head_.load(std::memory_order_acquire) == kClosed; }
  bool has_jobs() const noexcept { return head_.load(std::memory_order_relaxed) > kClosed; }

  // The rest is for the loop's thread.

  /// Appends the jobs to `queue`, oldest first, and returns their count. Only while unparked.
  std::size_t take_into(JobQueue& queue) noexcept;

  /// Each returns false if there are jobs.
  bool try_park() noexcept;
  bool try_close() noexcept;

  void unpark() noexcept;

  /// Returns once no sender is still waking the loop.
  void wait_for_wakeups() const noexcept;

 private:
  static constexpr std::uintptr_t kRunning = 0;
  static constexpr std::uintptr_t kParked = 1;
  static constexpr std::uintptr_t kClosed = 2;

  // A push releases the job's contents to the loop. Closing releases all that the loop did to a
  // rejected sender, which may then destroy the loop's objects itself.
  std::atomic<std::uintptr_t> head_ = kRunning;
  // Release and acquire order a sender's use of libev before the loop's destruction.
  std::atomic<std::uint64_t> finished_wakeup_count_ = 0;
  std::uint64_t started_wakeup_count_ = 0;
  bool is_parked_ = false;
};

}  // namespace evco::detail
