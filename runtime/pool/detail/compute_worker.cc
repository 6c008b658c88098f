#include <evco/runtime/base/errors.h>
#include <evco/runtime/pool/detail/compute_worker.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace evco::detail {

constinit thread_local ForkStack* current_fork_stack = nullptr;

ComputeWorker& ForkStack::get_worker() noexcept { return static_cast<ComputeWorker&>(*this); }

void ForkStack::push_and_publish() {
  ComputeWorker& worker = get_worker();
  // The last slot is never pushed: every deeper fork overwrites it and runs both of its branches.
  worker.publish_up_to(std::min(top_ + 1, &worker.slots_.back()));
}

void ForkStack::publish() { get_worker().publish_up_to(top_); }

bool ForkStack::join_published(ForkSlot* slot) {
  std::exception_ptr failure;
  const bool is_reclaimed = get_worker().reclaim_or_wait(slot, failure);
  if (failure) throw_failure(failure);
  return is_reclaimed;
}

void ForkStack::abandon(ForkSlot* slot) noexcept {
  if (slot >= first_private_) {
    top_ = slot;
    return;
  }
  std::exception_ptr failure;
  get_worker().reclaim_or_wait(slot, failure);
  if (failure && !is_cancellation(failure)) {
    get_worker().context_.report_error(failure, "run_compute");
  }
}

ComputeWorker::ComputeWorker(const ServiceContext& context, EventCount& idle_workers,
                             std::size_t thread_count)
    : context_(context),
      idle_workers_(idle_workers),
      // Each thief publishes as many, so a logarithmic count spreads a call over all threads.
      max_public_count_(thread_count > 1 ? std::bit_width(thread_count) : 0),
      slots_(kMaxPendingForkCount + 1),
      first_public_(slots_.data()) {
  top_ = first_private_ = first_public_;
}

void ComputeWorker::update_limit() noexcept {
  const std::ptrdiff_t public_count = first_private_ - first_public_;
  const bool needs_slow_path = public_count < max_public_count_ || call_->is_cancel_requested();
  limit_.store(needs_slow_path ? nullptr : &slots_.back(), std::memory_order_relaxed);
  has_public_slots_.store(public_count > 0, std::memory_order_relaxed);
}

void ComputeWorker::set_call(const ComputeCall& call) noexcept {
  const std::lock_guard guard(mutex_);
  call_ = &call;
  update_limit();
}

void ComputeWorker::interrupt() noexcept {
  const std::lock_guard guard(mutex_);
  limit_.store(nullptr, std::memory_order_relaxed);
}

void ComputeWorker::publish_up_to(ForkSlot* new_top) {
  if (call_->is_cancel_requested()) throw_failure(cancellation());
  top_ = new_top;
  if (first_private_ == top_) return;
  std::ptrdiff_t published_count = 0;
  {
    const std::lock_guard guard(mutex_);
    published_count =
        std::min(top_ - first_public_, max_public_count_) - (first_private_ - first_public_);
    first_private_ += published_count;
    update_limit();
  }
  if (published_count > 0) joiners_.notify_all();
  for (; published_count > 0; --published_count) idle_workers_.notify_one();
}

ComputeWorker::StolenBranch ComputeWorker::try_steal(ComputeWorker& thief,
                                                     const ForkSlot* awaited_slot) noexcept {
  const std::lock_guard guard(mutex_);
  if (first_public_ == first_private_) return {};
  if (awaited_slot != nullptr && awaited_slot->is_done.load(std::memory_order_relaxed)) return {};
  ForkSlot* const slot = first_public_++;
  slot->thief = &thief;
  slot->is_done.store(false, std::memory_order_relaxed);
  update_limit();
  return {slot, call_};
}

void ComputeWorker::run_stolen_branch(StolenBranch stolen) noexcept {
  ForkSlot& slot = *stolen.slot;
  set_call(*stolen.call);
  try {
    poll();
    slot.run_branch(slot.branch);
  } catch (...) {
    slot.failure = current_failure();
  }
  {
    const std::lock_guard guard(mutex_);
    slot.is_done.store(true, std::memory_order_release);
  }
  joiners_.notify_all();
}

bool ComputeWorker::reclaim_or_wait(ForkSlot* slot, std::exception_ptr& failure) noexcept {
  std::unique_lock lock(mutex_);
  const bool is_stolen = slot < first_public_;
  if (is_stolen) {
    lock.unlock();
    wait_for_thief(*slot);
    failure = std::exchange(slot->failure, nullptr);
    lock.lock();
    first_public_ = slot;
  }
  top_ = first_private_ = slot;
  update_limit();
  return !is_stolen;
}

void ComputeWorker::wait_for_thief(const ForkSlot& slot) noexcept {
  ComputeWorker& thief = *slot.thief;
  const auto is_done = [&slot] { return slot.is_done.load(std::memory_order_acquire); };
  while (!is_done()) {
    StolenBranch stolen;
    thief.joiners_.wait_until([&] { return is_done() || thief.may_have_public_slots(); },
                              [&] {
                                stolen = thief.try_steal(*this, &slot);
                                return stolen.slot != nullptr || is_done();
                              });
    if (stolen.slot != nullptr) run_stolen_branch(stolen);
  }
}

}  // namespace evco::detail
