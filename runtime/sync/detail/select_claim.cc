#include <evco/runtime/base/assert.h>
#include <evco/runtime/base/errors.h>
#include <evco/runtime/sync/detail/select_claim.h>

#include <functional>
#include <mutex>
#include <utility>

namespace evco::detail {

void SelectClaim::try_commit(std::size_t index) noexcept {
  const std::lock_guard guard(lock_);
  if (winner_index_ == kNoWinner) winner_index_ = index;
}

void ClaimingWaiter::claim_and_fail(const std::exception_ptr& error) noexcept {
  const ClaimGuard claim(this);
  if (has_lost()) return fail(cancellation());
  claim.commit();
  fail(error);
}

void ClaimGuard::lock_claims() noexcept {
  if (first_ != nullptr && second_ != nullptr) {
    EVCO_ASSERT(first_->claim_ != second_->claim_, "a select must not be paired with itself");
    if (std::less()(second_->claim_, first_->claim_)) std::swap(first_, second_);
  }
  if (first_ != nullptr) first_->claim_->lock_.lock();
  if (second_ != nullptr) second_->claim_->lock_.lock();
}

}  // namespace evco::detail
