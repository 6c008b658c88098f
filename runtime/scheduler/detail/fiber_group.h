#pragma once

#include <evco/runtime/base/intrusive_list.h>

namespace evco::detail {

class Fiber;
class Scheduler;

/// The owner of a set of fibers.
///
/// Protocol: only the thread of its scheduler uses it. Another thread adds a child with
/// `Fiber::post_to_owner`.
class FiberGroup : public ListNode {
 public:
  FiberGroup() = default;
  /// Precondition: `other` has not been opened.
  FiberGroup(FiberGroup&& /*other*/) noexcept : FiberGroup() {}

  Scheduler& get_owner_scheduler() const noexcept { return *owner_scheduler_; }
  /// Returns the fiber that waits for the children, or null if the runtime owns them.
  const Fiber* parent() const noexcept { return parent_; }
  const IntrusiveList<Fiber>& children() const noexcept { return children_; }

  /// Receives a fiber that another thread has attached to this group.
  virtual void on_remote_spawn(Fiber& /*child*/) noexcept {}

  /// `child` has ended and has left the list. Nothing else refers to it.
  virtual void child_ended(Fiber& child) noexcept = 0;

  /// `add_child` for a group that is in its scheduler's list and is not cancelled.
  inline void append_child(Fiber& child) noexcept;

 protected:
  ~FiberGroup() = default;

  void open(Scheduler& owner_scheduler, const Fiber* parent) noexcept {
    owner_scheduler_ = &owner_scheduler;
    parent_ = parent;
  }
  void close() noexcept {
    if (linked()) unlink();
  }

  inline void add_child(Fiber& child) noexcept;

  /// Cancels the children, and all that are added later.
  void cancel_children() noexcept;
  bool children_cancelled() const noexcept { return cancelled_; }

  /// A child that is running its first step, and is added only if it suspends. Otherwise null.
  Fiber* starting_ = nullptr;

 private:
  IntrusiveList<Fiber> children_;
  Scheduler* owner_scheduler_ = nullptr;
  const Fiber* parent_ = nullptr;
  bool cancelled_ = false;
};

}  // namespace evco::detail
