#pragma once

#include <evco/runtime/base/detail/compiler_check.h>

#include <atomic>
#include <cstddef>
#include <exception>

namespace evco::detail {

class ComputeWorker;

/// The second branch of a fork whose first branch is running.
struct ForkSlot {
  void (*run_branch)(void* branch) = nullptr;
  void* branch = nullptr;

  // Only for a stolen branch.
  ComputeWorker* thief = nullptr;
  std::exception_ptr failure;
  std::atomic<bool> is_done = false;  // Release and acquire publish the result.
};

/// The part of a ComputeWorker that each fork uses. A fork that is not published costs a few plain
/// loads and stores. ComputeWorker states the protocol.
class ForkStack {
 public:
  /// Throws: Cancelled if the worker's call has been cancelled.
  ForkSlot* push(void (*run_branch)(void*), void* branch) {
    ForkSlot* const slot = top_;
    slot->run_branch = run_branch;
    slot->branch = branch;
    if (slot >= limit_.load(std::memory_order_relaxed)) [[unlikely]] {
      push_and_publish();
    } else {
      top_ = slot + 1;
    }
    return slot;
  }

  /// Pops `slot`. Returns true if the caller must run its branch, and false once a thief has.
  ///
  /// Throws: the failure of a stolen branch.
  bool join(ForkSlot* slot) {
    if (slot < first_private_) [[unlikely]]
      return join_published(slot);
    top_ = slot;
    return true;
  }

  /// `join` after the first branch has failed. A stolen branch's failure goes to `on_error`.
  void abandon(ForkSlot* slot) noexcept;

  /// Returns whether so many older, larger branches await thieves that a short loop need not fork.
  bool has_surplus_forks() const noexcept {
    constexpr std::ptrdiff_t kSurplusCount = 4;
    return top_ - first_private_ >= kSurplusCount;
  }

  /// Does what `push` would for a steal or a cancellation, without a fork.
  void poll() {
    if (limit_.load(std::memory_order_relaxed) == nullptr) [[unlikely]]
      publish();
  }

 protected:
  ForkStack() = default;
  ~ForkStack() = default;

  ForkSlot* top_ = nullptr;
  ForkSlot* first_private_ = nullptr;
  /// The last slot, or null to divert the next fork to the slow path. Relaxed: that path locks.
  std::atomic<ForkSlot*> limit_ = nullptr;

 private:
  ComputeWorker& get_worker() noexcept;
  [[gnu::cold]] void push_and_publish();
  [[gnu::cold]] void publish();
  [[gnu::cold]] bool join_published(ForkSlot* slot);
};

/// Null except on a thread of a compute pool.
extern constinit thread_local ForkStack* current_fork_stack;

}  // namespace evco::detail
