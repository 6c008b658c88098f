#pragma once

#include <evco/runtime/base/spin_lock.h>
#include <evco/runtime/sync/wait_queue.h>

#include <cstddef>
#include <cstdint>

namespace evco::detail {

/// Decides which operation of one `select` takes effect, for operations that are visible to another
/// task and so cannot be undone: a send, or a receive that completes a send.
///
/// Protocol: a thread that is about to complete such an operation holds the source's lock, locks
/// the claim with a ClaimGuard, and checks `has_lost`. It then performs the transfer and calls
/// `commit`, or else completes the waiter as cancelled. Claim locks are leaves of the lock order.
class SelectClaim {
 public:
  static constexpr std::size_t kNoWinner = SIZE_MAX;

  /// The index of the operation that has committed. Call it after all operations have completed.
  std::size_t get_winner_index() const noexcept { return winner_index_; }

  /// Makes operation `index` the winner, unless there is one.
  void try_commit(std::size_t index) noexcept;

 private:
  friend class ClaimGuard;
  friend class ClaimingWaiter;

  SpinLock lock_;
  std::size_t winner_index_ = kNoWinner;
};

/// A queued waiter that may be one of the operations of a `select`.
class ClaimingWaiter : public QueuedWaiter {
 public:
  /// Makes this waiter operation `index` of the `select` that owns `claim`. Call it before `start`.
  void set_select_claim(SelectClaim& claim, std::size_t index) noexcept {
    claim_ = &claim;
    index_ = index;
  }

  bool has_select_claim() const noexcept { return claim_ != nullptr; }

  /// Whether `other`, which may be null, is an operation of the same `select`.
  bool shares_claim_with(const ClaimingWaiter* other) const noexcept {
    return claim_ != nullptr && other != nullptr && other->claim_ == claim_;
  }

  /// Whether another operation of its `select` has committed. Requires a ClaimGuard.
  bool has_lost() const noexcept {
    return claim_ != nullptr && claim_->winner_index_ != SelectClaim::kNoWinner;
  }

  /// Fails the operation with `error`, or as cancelled if it has lost.
  void claim_and_fail(const std::exception_ptr& error) noexcept;

 protected:
  ClaimingWaiter() = default;
  ClaimingWaiter(ClaimingWaiter&&) = default;
  ~ClaimingWaiter() = default;

 private:
  friend class ClaimGuard;

  SelectClaim* claim_ = nullptr;
  std::size_t index_ = 0;
};

/// Locks the claims of up to two waiters, in address order. Null waiters are ignored.
class [[nodiscard]] ClaimGuard {
 public:
  explicit ClaimGuard(const ClaimingWaiter* first, const ClaimingWaiter* second = nullptr) noexcept
      : first_(filter_claiming(first)), second_(filter_claiming(second)) {
    if (has_claim()) lock_claims();
  }
  ClaimGuard(const ClaimGuard&) = delete;
  ~ClaimGuard() {
    if (first_ != nullptr) first_->claim_->lock_.unlock();
    if (second_ != nullptr) second_->claim_->lock_.unlock();
  }

  /// Makes each waiter the winner of its `select`.
  void commit() const noexcept {
    if (first_ != nullptr) first_->claim_->winner_index_ = first_->index_;
    if (second_ != nullptr) second_->claim_->winner_index_ = second_->index_;
  }

 private:
  static const ClaimingWaiter* filter_claiming(const ClaimingWaiter* waiter) noexcept {
    return waiter != nullptr && waiter->has_select_claim() ? waiter : nullptr;
  }

  bool has_claim() const noexcept { return first_ != nullptr || second_ != nullptr; }
  void lock_claims() noexcept;

  const ClaimingWaiter* first_;
  const ClaimingWaiter* second_;
};

}  // namespace evco::detail
