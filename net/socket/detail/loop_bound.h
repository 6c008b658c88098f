#pragma once

#include <evco/runtime/base/spin_lock.h>
#include <evco/runtime/loop/intrusive_job.h>
#include <evco/runtime/loop/loop.h>

#include <atomic>
#include <cstdint>
#include <memory>

namespace evco::detail {

/// The base of a socket's state, which one loop at a time accesses without locks.
///
/// Protocol:
/// 1. The first loop that calls `bind_or_get_owner` becomes the owner. Once it has stopped, the
///    next caller replaces it.
/// 2. An operation on another loop moves to the owner with `Waiter::start_on`.
/// 3. Any other caller sets bits in `requests_`. The caller that finds none set posts this object
///    to the owner, unless it is queued already; the job follows the object if that has moved.
///    Requests allocate nothing.
class LoopBound : private IntrusiveJob, public std::enable_shared_from_this<LoopBound> {
 public:
  /// Bits that the derived class defines.
  using Requests = std::uint32_t;

  LoopBound() = default;
  LoopBound(const LoopBound&) = delete;
  virtual ~LoopBound() = default;

  bool is_owned_by(const Loop* loop) const noexcept {
    return loop != nullptr && owner_loop_.load(std::memory_order_acquire) == loop;
  }

  /// Returns the owner, or null if that is `current_loop`, which becomes the owner if no running
  /// loop is.
  std::shared_ptr<Loop> bind_or_get_owner(Loop& current_loop) {
    if (is_owned_by(&current_loop)) [[likely]]
      return nullptr;
    return bind_or_get_owner_slow_path(current_loop);
  }

  /// Any thread. Returns null if there is no owner or it has stopped.
  std::shared_ptr<Loop> get_running_owner() const noexcept;

  /// Any thread. Calls `on_requests` on the owner, synchronously if that is the current loop.
  void request(Requests requests) noexcept;

  /// `request` that is never synchronous on the owner, for a caller that cannot be re-entered.
  void request_deferred(Requests requests) noexcept;

 protected:
  /// Owner thread only.
  Loop& get_owner_loop() const noexcept { return *owner_loop_.load(std::memory_order_relaxed); }

  /// Requires `binding_lock_`.
  bool has_running_owner() const noexcept {
    return shared_owner_loop_ && !shared_owner_loop_->stopped();
  }

  /// The caller must not access the object afterwards.
  void transfer_ownership(Loop& loop) noexcept;

  /// If `has_loop` is false there is no running owner: the call is made on the requester's thread
  /// with `binding_lock_` held, and may only record state or close the socket.
  virtual void on_requests(Requests requests, bool has_loop) noexcept = 0;

  /// `loop` is about to become the first owner, or to replace one that has stopped and released
  /// its watchers and timers. Called on `loop` with `binding_lock_` held.
  virtual void on_adopted(Loop& /*loop*/) noexcept {}

  mutable SpinLock binding_lock_;

 private:
  std::shared_ptr<Loop> bind_or_get_owner_slow_path(Loop& current_loop);
  void deliver_requests() noexcept;
  void post_requests() noexcept;
  void on_posted() noexcept final;

  // Acquire and release publish what the requester has stored for the request.
  std::atomic<Requests> requests_ = 0;
  // Acquire and release publish the object's state from one owner to the next.
  std::atomic<Loop*> owner_loop_ = nullptr;
  // Guarded by binding_lock_.
  std::shared_ptr<Loop> shared_owner_loop_;
  std::shared_ptr<LoopBound> queued_self_;  // Set while the object is in a loop's queue.
};

}  // namespace evco::detail
