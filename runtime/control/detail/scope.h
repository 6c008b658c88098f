#pragma once

#include <evco/runtime/scheduler/detail/fiber.h>
#include <evco/runtime/task/awaitable.h>
#include <evco/runtime/waiter.h>

#include <exception>
#include <utility>

namespace evco::detail {

/// A fiber that runs one operation and is held by value by the Scope that awaits it.
template <Operation Op>
class Child final : public Fiber {
 public:
  template <Awaitable A>
  explicit Child(A&& awaitable) : op(as_operation(std::forward<A>(awaitable))) {}
  Child(Child&&) = default;

  const std::exception_ptr& failure() const noexcept override { return op.failure(); }
  bool begin() noexcept override { return launch(op, *this); }

  Op op;
};

/// A wait for child fibers: the base of timeouts, `shield`, `when_all`, `when_any` and groups.
/// Cancelling it cancels them, and it completes only after they have.
class Scope : public Waiter, public FiberGroup {
 public:
  static constexpr bool kStartsWhenCancelled = true;

 protected:
  Scope() = default;
  Scope(Scope&&) = default;
  ~Scope() = default;

  /// The fiber that awaits the scope.
  Fiber& owner() const noexcept { return WaiterAccess::fiber(*this); }

  void open() noexcept { FiberGroup::open(owner().scheduler(), &owner()); }

  /// Opens the scope, and passes on a cancellation that is already in force.
  void open_cancellable() noexcept {
    open();
    if (owner().cancelled()) [[unlikely]]
      cancel_children();
  }

  /// Runs the only child, under its owner's name, until it completes or waits. Returns true if it
  /// has not completed.
  template <Operation Op>
  bool begin_only_child(Child<Op>& child) noexcept {
    Fiber& parent = owner();
    Scheduler& scheduler = get_owner_scheduler();
    child.set_name(parent.name());
    parent.set_waiter(*this);  // The child may cancel the owner.
    scheduler.set_running(child);
    const bool is_pending = begin_inline(child, parent, scheduler);
    starting_ = nullptr;
    scheduler.set_running(parent);
    if (!is_pending) parent.stop_waiting();
    return is_pending;
  }

  /// Starts a child on the stack of `parent`, the owner. Returns true if it has not completed, and
  /// only then adds it to the list of children. The caller clears `starting_`.
  template <Operation Op>
  [[gnu::always_inline]] bool begin_inline(Child<Op>& child, const Fiber& parent,
                                           Scheduler& scheduler) noexcept {
    child.attach_to_group(*this, scheduler, &parent);
    starting_ = &child;
    if (children_cancelled()) [[unlikely]]
      child.cancel();
    if (!launch(child.op, child) && child.try_complete_inline()) return false;
    add_child(child);
    return true;
  }

  /// Completes the wait. Only from `child_ended`.
  void finish() noexcept {
    close();
    WaiterAccess::wake_in_step(*this);
  }

  /// `finish`, but the owner continues on the loop where `child`'s operation completed. That is how
  /// a wrapped `schedule_on` or `Stream::move_to` moves the caller.
  void finish_after(const Fiber& child) noexcept {
    if (!child.has_exit_loop()) [[likely]]
      return finish();
    finish_on(child.get_exit_scheduler());
  }

  /// `finish`, but the owner continues on `target`.
  void finish_on(Scheduler& target) noexcept {
    close();
    WaiterAccess::wake_on(*this, target);
  }

  bool withdraw() noexcept override {
    cancel_children();
    return false;
  }

  /// Makes `error` the scope's failure if it is the first, and otherwise reports it.
  void keep_or_report(const std::exception_ptr& error, const Fiber& child) noexcept;

  /// Passes a failure of `child` that nobody can catch to `on_error`.
  void report_failure(const std::exception_ptr& error, const Fiber& child) const noexcept;
};

}  // namespace evco::detail
