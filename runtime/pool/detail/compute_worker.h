#pragma once

#include <evco/runtime/base/cpu.h>
#include <evco/runtime/loop/service.h>
#include <evco/runtime/pool/compute.h>
#include <evco/runtime/pool/detail/event_count.h>
#include <evco/runtime/pool/detail/fork_stack.h>

#include <atomic>
#include <cstddef>
#include <exception>
#include <mutex>
#include <vector>

namespace evco::detail {

/// One thread's stack of pending forks, from which other threads steal the oldest.
///
/// Protocol:
///  1. Slots below `first_public_` are stolen, those from `first_private_` on are visible only to
///     the owner, and those between are public. `mutex_` guards both boundaries.
///  2. The owner keeps its `max_public_count_` oldest slots public, so they can be stolen even
///     while it runs a long branch. When there are fewer, or the call is cancelled, `limit_` is
///     null, and the owner's next fork publishes more or throws.
///  3. An owner that joins a stolen slot steals only from that slot's thief while it waits. Those
///     branches descend from the awaited one, so the wait runs no unrelated code under the caller's
///     locks and needs no more stack than the serial program.
class alignas(kCacheLine) ComputeWorker final : public ForkStack {
 public:
  /// A branch that `try_steal` has removed from another worker.
  struct StolenBranch {
    ForkSlot* slot = nullptr;
    const ComputeCall* call = nullptr;
  };

  ComputeWorker(const ServiceContext& context, EventCount& idle_workers, std::size_t thread_count);

  // From any thread.

  bool may_have_public_slots() const noexcept {
    return has_public_slots_.load(std::memory_order_relaxed);
  }
  /// Returns a null slot if none is public, or if `awaited_slot` is done.
  StolenBranch try_steal(ComputeWorker& thief, const ForkSlot* awaited_slot = nullptr) noexcept;
  /// Makes the owner check for cancellation at its next fork or iteration.
  void interrupt() noexcept;

  // On the worker's own thread.

  void set_call(const ComputeCall& call) noexcept;
  void run_stolen_branch(StolenBranch stolen) noexcept;

 private:
  friend class ForkStack;

  /// Forks that are nested deeper than this run serially.
  static constexpr std::size_t kMaxPendingForkCount = 1024;

  /// Step 2. `new_top` becomes the top of the stack unless this throws Cancelled.
  void publish_up_to(ForkSlot* new_top);
  /// Pops a published slot. Returns false if it was stolen; `failure` is then its thief's.
  bool reclaim_or_wait(ForkSlot* slot, std::exception_ptr& failure) noexcept;
  void wait_for_thief(const ForkSlot& slot) noexcept;
  /// Requires `mutex_`. Follows each change of a boundary.
  void update_limit() noexcept;

  const ServiceContext& context_;
  EventCount& idle_workers_;
  const std::ptrdiff_t max_public_count_;
  std::vector<ForkSlot> slots_;

  // Thieves poll this cache line, so the fork's fast path does not write to it.
  alignas(kCacheLine) std::mutex mutex_;
  ForkSlot* first_public_;
  const ComputeCall* call_ = nullptr;
  std::atomic<bool> has_public_slots_ = false;  // Relaxed: a hint.
  /// The workers that wait for a branch that this one has stolen.
  EventCount joiners_;
};

}  // namespace evco::detail
