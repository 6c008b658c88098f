#pragma once

#include <evco/runtime/base/intrusive_list.h>

#include <exception>

namespace evco::detail {

class Fiber;

/// Registers the running task as that of a `block_on`, for its own lifetime. Virtual time advances
/// only while one exists. It has no effect on real time.
class MainTask : public ListNode {
 public:
  /// On a deadlock, `deadlock_error` is set and the task is cancelled.
  explicit MainTask(std::exception_ptr& deadlock_error) noexcept;
  MainTask(const MainTask&) = delete;
  ~MainTask() {
    if (linked()) unlink();
  }

 private:
  friend class VirtualTime;

  Fiber& fiber_;
  std::exception_ptr& deadlock_error_;
};

}  // namespace evco::detail
