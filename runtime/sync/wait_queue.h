#pragma once

#include <evco/runtime/base/assert.h>
#include <evco/runtime/base/intrusive_list.h>
#include <evco/runtime/base/spin_lock.h>
#include <evco/runtime/waiter.h>

#include <concepts>
#include <type_traits>

namespace evco {

/// A Waiter that can be linked into a WaitQueue.
class QueuedWaiter : public Waiter, public ListNode {
 public:
  /// For `withdraw`, under the queue's lock. Returns false if the waiter is in a WakeList.
  bool leave_queue() noexcept {
    if (!is_dequeued_) unlink();
    return !is_dequeued_;
  }

 protected:
  QueuedWaiter() = default;
  QueuedWaiter(QueuedWaiter&&) = default;
  ~QueuedWaiter() = default;

 private:
  friend class WakeList;

  // Guarded by the queue's lock. Once it is set, the links belong to the WakeList's thread.
  bool is_dequeued_ = false;
};

/// The waiters that a lock's holder has dequeued. Its destructor wakes them, so declare it before
/// the lock's guard: a woken task may destroy the lock.
class WakeList {
 public:
  WakeList() = default;
  WakeList(const WakeList&) = delete;
  ~WakeList() {
    while (!waiters_.empty()) waiters_.pop_front().wake();
  }

  /// Moves `waiter` from its queue to this list.
  void add(QueuedWaiter& waiter) noexcept {
    EVCO_ASSERT(waiter.linked() && !waiter.is_dequeued_, "the waiter must be in a WaitQueue");
    waiter.unlink();
    waiter.is_dequeued_ = true;
    waiters_.push_back(waiter);
  }

  /// Moves all waiters from `queue` to this list.
  template <std::derived_from<QueuedWaiter> W>
  void add_all(IntrusiveList<W>& queue) noexcept {
    while (!queue.empty()) add(queue.front());
  }

 private:
  IntrusiveList<QueuedWaiter> waiters_;
};

/// The FIFO queue of waiters in every channel and lock, also for custom primitives. Guard it with
/// a lock; `push_back` in `start`, `leave_queue` in `withdraw`, and wake through a WakeList.
template <class W>
  requires std::is_class_v<W>
using WaitQueue = IntrusiveList<W>;

}  // namespace evco
