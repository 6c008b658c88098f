#pragma once

#include <evco/runtime/loop/detail/spawned.h>
#include <evco/runtime/waiter.h>

#include <utility>

namespace evco {

template <detail::Returnable T = void>
class JoinHandle;

namespace detail {

template <Returnable T>
class JoinOperation;

}  // namespace detail

/// Awaits or cancels a spawned task. `co_await handle` returns the task's value or throws its
/// exception, which is Cancelled if cancellation ended it. Dropping the handle leaves the task
/// running; an exception that nobody awaits goes to `RuntimeOptions::on_error`. The value can be
/// taken once; an exception is thrown by every await.
///
/// Thread safety: usable on any thread, and after the runtime is destroyed. `cancel` and `done` may
/// overlap with each other and with one wait.
/// Cancellation: cancelling the wait leaves the task running, and the handle can be awaited again.
template <detail::Returnable T>
class JoinHandle {
 public:
  JoinHandle() = default;
  /// For `spawn`.
  JoinHandle(Task<T>&& task, detail::Scheduler& owner_scheduler)
      : task_(detail::SpawnedTask<T>::spawn(task, owner_scheduler)) {}
  JoinHandle(JoinHandle&& other) noexcept : task_(std::exchange(other.task_, nullptr)) {}
  JoinHandle& operator=(JoinHandle other) noexcept {
    std::swap(task_, other.task_);
    return *this;
  }
  ~JoinHandle() {
    if (task_ != nullptr) task_->drop_handle();
  }

  /// Requests cancellation, and does not wait for the task to end.
  void cancel() const noexcept {
    if (task_ != nullptr) task_->cancel();
  }

  /// Whether the task has ended.
  bool done() const noexcept { return task_ == nullptr || task_->is_completed(); }

 private:
  friend class detail::JoinOperation<T>;

  friend detail::JoinOperation<T> to_operation(JoinHandle& handle) noexcept {
    return {handle.task_, {}};
  }
  friend detail::JoinOperation<T> to_operation(JoinHandle&& handle) noexcept {
    detail::SpawnedTask<T>* const task = handle.task_;
    return {task, std::move(handle)};
  }

  detail::SpawnedTask<T>* task_ = nullptr;
};

namespace detail {

template <Returnable T>
class JoinOperation final : public Waiter {
 public:
  static constexpr const char* kWaitsFor = "a spawned task";

  JoinOperation(SpawnedTask<T>* task, JoinHandle<T> owner) noexcept
      : task_(task), owner_(std::move(owner)) {}

  Started start() override {
    if (task_ == nullptr) throw_logic_error("co_await: the JoinHandle is empty or moved from");
    return task_->join(*this);
  }

  const std::exception_ptr& failure() const noexcept {
    if (Waiter::failure()) return Waiter::failure();
    if (task_->failure()) task_->mark_result_consumed();
    return task_->failure();
  }

  T result() {
    task_->mark_result_consumed();
    return task_->result();
  }

  /// The value stays in the task until `result`, so the handle can be awaited again.
  void restore_result() const noexcept {}

 private:
  bool withdraw() noexcept override { return task_->withdraw_joiner(); }

  SpawnedTask<T>* task_;
  JoinHandle<T> owner_;  // Empty if the handle is the caller's variable.
};

}  // namespace detail
}  // namespace evco
