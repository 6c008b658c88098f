#pragma once

#include <evco/runtime/block_pool.h>
#include <evco/runtime/scheduler/detail/fiber.h>
#include <evco/runtime/task/task.h>
#include <evco/runtime/waiter.h>

#include <memory>
#include <utility>

namespace evco::detail {

/// A fiber that the runtime owns, shared with one JoinHandle.
///
/// Protocol: the runtime releases it by setting kCompleted, and the handle by clearing kHasHandle.
/// The second of the two frees it, and reports a failure that was not consumed.
class Spawned : public Fiber, public PoolAllocated {
 public:
  virtual ~Spawned() = default;

  /// From any thread. If the runtime has finished, the task ends as cancelled without running.
  void start_on(Scheduler& owner_scheduler) noexcept;

  /// Releases the runtime's reference.
  virtual void complete_task() noexcept;

  // The rest is for the handle.

  bool is_completed() const noexcept {
    return (state_.load(std::memory_order_acquire) & kCompleted) != 0;
  }
  void drop_handle() noexcept {
    // On the owner, with no CancelRequest pending, no other thread can be writing the state.
    if (state_.load(std::memory_order_acquire) == kHasHandle &&
        is_owned_and_scheduled_on(Scheduler::current())) {
      return state_.store(0, std::memory_order_relaxed);
    }
    drop_shared_handle();
  }

  Started join(Waiter& joiner);
  bool withdraw_joiner() noexcept;
  void mark_result_consumed() noexcept { is_result_consumed_ = true; }

 protected:
  Spawned() noexcept { allow_cancel_from_any_thread(); }

  /// Makes the task the fiber's first coroutine.
  virtual void enter() noexcept = 0;
  /// Destroys the task unstarted, and makes Cancelled its failure.
  virtual void cancel_before_start() noexcept = 0;

 private:
  void drop_shared_handle() noexcept;
  void report_and_delete() noexcept;

  bool is_result_consumed_ = false;
  Waiter* joiner_ = nullptr;
  /// Set if the task failed. The handle may have to report that after the runtime is destroyed.
  std::shared_ptr<Loop> reporting_loop_;
};

template <Returnable T>
class SpawnedTask final : public Spawned {
 public:
  /// Starts `task` on `owner_scheduler`, and returns the handle's reference.
  [[gnu::noinline]] static SpawnedTask* spawn(Task<T>& task, Scheduler& owner_scheduler) {
    auto* const fiber = new SpawnedTask(std::move(task));
    if (Scheduler::current() != &owner_scheduler || owner_scheduler.open_root_group == nullptr)
        [[unlikely]] {
      fiber->start_on(owner_scheduler);
      return fiber;
    }
    FiberGroup& group = *owner_scheduler.open_root_group;
    fiber->attach_to_group(group, owner_scheduler, owner_scheduler.running());
    fiber->enter();
    group.append_child(*fiber);
    owner_scheduler.tasks.add();
    owner_scheduler.enqueue(*fiber);
    return fiber;
  }

  void complete_task() noexcept override {
    if (state_.load(std::memory_order_acquire) != kEnded || failure() || !locals.empty()) {
      return Spawned::complete_task();
    }
    delete this;
  }

  const std::exception_ptr& failure() const noexcept override { return call_.failure(); }
  T result() { return call_.result(); }

 private:
  explicit SpawnedTask(Task<T>&& task) noexcept : call_(std::move(task)) {}

  void enter() noexcept override { call_.enter(*this); }
  void cancel_before_start() noexcept override { call_.cancel_before_start(); }

  TaskCall<T> call_;
};

/// The group of one loop's spawned tasks.
class RootFiberGroup final : public FiberGroup {
 public:
  explicit RootFiberGroup(Scheduler& owner_scheduler) noexcept { open(owner_scheduler, nullptr); }

  void add(Fiber& child) noexcept {
    add_child(child);
    if (!children_cancelled()) get_owner_scheduler().open_root_group = this;
    get_owner_scheduler().tasks.add();
    get_owner_scheduler().enqueue(child);
  }

  void on_remote_spawn(Fiber& child) noexcept override;
  void child_ended(Fiber& child) noexcept override;

  void cancel_children() noexcept {
    get_owner_scheduler().open_root_group = nullptr;
    FiberGroup::cancel_children();
  }
};

}  // namespace evco::detail
