#include <evco/net/socket/detail/loop_bound.h>

#include <mutex>
#include <utility>

namespace evco::detail {

std::shared_ptr<Loop> LoopBound::bind_or_get_owner_slow_path(Loop& current_loop) {
  const std::lock_guard guard(binding_lock_);
  if (!has_running_owner()) {
    on_adopted(current_loop);
    shared_owner_loop_ = current_loop.get_shared_ptr();
    owner_loop_.store(&current_loop, std::memory_order_release);
  }
  return shared_owner_loop_.get() == &current_loop ? nullptr : shared_owner_loop_;
}

std::shared_ptr<Loop> LoopBound::get_running_owner() const noexcept {
  const std::lock_guard guard(binding_lock_);
  return has_running_owner() ? shared_owner_loop_ : nullptr;
}

void LoopBound::transfer_ownership(Loop& loop) noexcept {
  const std::lock_guard guard(binding_lock_);
  shared_owner_loop_ = loop.get_shared_ptr();
  owner_loop_.store(&loop, std::memory_order_release);
}

void LoopBound::request(Requests requests) noexcept {
  const bool is_first = requests_.fetch_or(requests, std::memory_order_acq_rel) == 0;
  if (is_first || is_owned_by(Loop::current())) deliver_requests();
}

void LoopBound::request_deferred(Requests requests) noexcept {
  if (requests_.fetch_or(requests, std::memory_order_acq_rel) == 0) post_requests();
}

void LoopBound::deliver_requests() noexcept {
  if (!is_owned_by(Loop::current())) return post_requests();
  on_requests(requests_.exchange(0, std::memory_order_acq_rel), /*has_loop=*/true);
}

void LoopBound::post_requests() noexcept {
  std::unique_lock lock(binding_lock_);
  if (!has_running_owner()) {
    return on_requests(requests_.exchange(0, std::memory_order_acq_rel), /*has_loop=*/false);
  }
  if (queued_self_) return;
  queued_self_ = shared_from_this();
  const std::shared_ptr<Loop> owner = shared_owner_loop_;
  lock.unlock();
  post_or_invoke(*owner);
}

void LoopBound::on_posted() noexcept {
  std::unique_lock lock(binding_lock_);
  const std::shared_ptr<LoopBound> self = std::move(queued_self_);
  lock.unlock();
  // The object may have moved, or the loop may have stopped, since it was posted.
  deliver_requests();
}

}  // namespace evco::detail
