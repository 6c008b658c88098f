#pragma once

#include <evco/runtime/block_pool.h>
#include <evco/runtime/control/detail/scope.h>
#include <evco/runtime/loop/loop.h>
#include <evco/runtime/task/task.h>
#include <evco/runtime/task/work.h>

#include <atomic>
#include <concepts>
#include <cstddef>
#include <functional>
#include <type_traits>
#include <utility>

namespace evco {

class TaskGroup;

namespace detail {

/// A group's child, which the group frees as soon as it has ended.
class GroupChild : public Fiber, public PoolAllocated {
 public:
  virtual ~GroupChild() = default;

  /// Makes the task the fiber's first coroutine.
  virtual void enter() noexcept = 0;

  Scheduler* initial_scheduler = nullptr;
};

template <Returnable T>
class GroupChildFor final : public GroupChild {
 public:
  explicit GroupChildFor(Task<T>&& task) noexcept : call_(std::move(task)) {}

  const std::exception_ptr& failure() const noexcept override { return call_.failure(); }

 private:
  void enter() noexcept override { call_.enter(*this); }

  TaskCall<T> call_;
};

class GroupScope;

class [[nodiscard]] JoinGroupOperation final : public Waiter, public ListNode {
 public:
  static constexpr const char* kWaitsFor = "the children of a task group";
  static constexpr bool kStartsWhenCancelled = true;

  explicit JoinGroupOperation(GroupScope& scope) noexcept : scope_(scope) {}

  Started start() override;

 private:
  friend class GroupScope;

  bool withdraw() noexcept override;

  GroupScope& scope_;
};

/// The scope of `with_task_group`. The body is its first child. As a Job it carries a `cancel` from
/// another thread.
///
/// Protocol: the owner's loop holds the children. Another thread counts its child or its cancel
/// request in `in_flight_count_` and queues it there. The group ends when both are empty.
class GroupScope : public Scope, private Job {
 public:
  static constexpr const char* kWaitsFor = "a task group";

  // From any thread.
  void start_child(GroupChild* child, Loop* loop);
  void request_cancel() noexcept;

 protected:
  GroupScope() = default;
  GroupScope(GroupScope&& /*other*/) noexcept : GroupScope() {}
  ~GroupScope() = default;

  void start_body(Fiber& body, bool body_returns_value) noexcept;

 private:
  friend class JoinGroupOperation;

  void run() noexcept final;
  void on_remote_spawn(Fiber& child) noexcept final;
  void child_ended(Fiber& child) noexcept final;
  void run_child(GroupChild& child) noexcept;
  void finish_if_empty(bool in_step) noexcept;
  bool is_inside_body(const Fiber& fiber) const noexcept;
  bool has_spawned_children() const noexcept;
  void cancel_spawned_children() noexcept;
  void wake_joiners() noexcept;

  Fiber* body_ = nullptr;
  IntrusiveList<JoinGroupOperation> joiners_;
  std::size_t spawned_child_count_ = 0;
  // Relaxed: the body or a child keeps the group open during each increment, and the queue through
  // which that fiber returns to the owner orders it.
  std::atomic<std::size_t> in_flight_count_ = 0;
  std::atomic<bool> is_cancel_requested_ = false;  // Relaxed: it only selects one sender.
  bool is_join_cancelled_ = false;
  bool body_returns_value_ = false;
};

}  // namespace detail

/// Starts children that end before `with_task_group` does. A child's value is dropped.
///
/// Thread safety: usable from any loop or thread for as long as the body or a child is running.
class TaskGroup {
 public:
  /// For `with_task_group`.
  explicit TaskGroup(detail::GroupScope& scope) noexcept : scope_(scope) {}
  TaskGroup(const TaskGroup&) = delete;
  TaskGroup& operator=(const TaskGroup&) = delete;

  /// Starts a child on the caller's loop, or from a plain thread on the group's.
  template <class W, class... Args>
    requires Work<W, Args...>
  void spawn(W&& work, Args&&... args) {
    start(nullptr, make_task(std::forward<W>(work), std::forward<Args>(args)...));
  }

  /// Throws: std::logic_error if the loop belongs to another runtime.
  template <class W, class... Args>
    requires Work<W, Args...>
  void spawn_on(Loop& loop, W&& work, Args&&... args) {
    start(&loop, make_task(std::forward<W>(work), std::forward<Args>(args)...));
  }

  /// Cancels the body and every child, also those that are started later.
  void cancel() noexcept { scope_.request_cancel(); }

  /// Waits until every child has ended, so that children can use the body's local variables.
  ///
  /// Throws: std::logic_error unless the body awaits it. Cancelled if a child failed; the group
  /// then throws that failure.
  /// Cancellation: cancels the children, and throws Cancelled once they have ended.
  detail::JoinGroupOperation join() noexcept { return detail::JoinGroupOperation(scope_); }

 private:
  template <detail::Returnable T>
  void start(Loop* loop, Task<T> task) {
    scope_.start_child(new detail::GroupChildFor<T>(std::move(task)), loop);
  }

  detail::GroupScope& scope_;
};

namespace detail {

template <Work<std::reference_wrapper<TaskGroup>> Body>
class [[nodiscard]] WithTaskGroup final : public GroupScope {
  using Value = WorkResult<Body, std::reference_wrapper<TaskGroup>>;

 public:
  explicit WithTaskGroup(Body body) : function_(std::move(body)) {}
  WithTaskGroup(WithTaskGroup&& other) noexcept(std::is_nothrow_move_constructible_v<Body>)
      : WithTaskGroup(std::move(other.function_)) {}

  Started start() override {
    // The function stays here, so that children can use its captures after it has returned.
    body_.emplace(make_task(std::ref(function_), std::ref(group_)));
    start_body(*body_, !std::is_void_v<Value>);
    return Started::kWaiting;
  }

  Value result() { return body_->op.result(); }

 private:
  Body function_;
  TaskGroup group_{*this};
  std::optional<Child<TaskCall<Value>>> body_;
};

}  // namespace detail

/// Runs `body`, a coroutine or a plain function that takes a `TaskGroup&`, waits for every child,
/// and returns the body's value. Children outlive the body's local variables unless the body awaits
/// `join()`. After the group's own `cancel()` this returns normally.
///
/// Throws: the first failure of the body or a child, after it has cancelled the rest and they have
/// ended. Further failures go to `on_error`. `std::system_error(operation_canceled)` if `cancel()`
/// ended a body that had yet to return its value.
/// Cancellation: reaches the body and every child.
template <std::invocable<TaskGroup&> Body>
auto with_task_group(Body&& body) {
  // Through the lambda a generic body sees a TaskGroup&, and not a reference_wrapper.
  auto call = [body = std::forward<Body>(body)](TaskGroup& group) mutable { return body(group); };
  return detail::WithTaskGroup<decltype(call)>(std::move(call));
}

}  // namespace evco
