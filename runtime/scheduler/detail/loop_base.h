#pragma once

#include <evco/runtime/base/detail/compiler_check.h>

#include <exception>

namespace evco {
class Loop;
}

namespace evco::detail {

class Scheduler;

/// The event loop that runs a Scheduler. No fast path calls these functions.
class Driver {
 public:
  /// Interrupts a blocking poll. From any thread.
  virtual void wake() noexcept = 0;
  /// Makes the next poll non-blocking. Only on the loop's thread.
  virtual void request_poll() noexcept = 0;
  /// Reports an exception that no caller can catch. From any thread.
  virtual void report_error(const std::exception_ptr& error) const noexcept = 0;

 protected:
  ~Driver() = default;
};

/// The part of a Loop that this layer uses. It is the only base class of Loop.
class LoopBase {
 protected:
  explicit LoopBase(Scheduler& scheduler) noexcept : scheduler_(scheduler) {}
  ~LoopBase() = default;

  Scheduler& scheduler_;

 private:
  friend Scheduler& get_scheduler(Loop& loop) noexcept;
};

/// Loop may be incomplete here, so that waiter.h and timer.h work without loop.h. The ABI puts the
/// only base of a non-polymorphic class at offset 0, which Loop's constructor asserts.
inline Scheduler& get_scheduler(Loop& loop) noexcept {
  return static_cast<LoopBase*>(static_cast<void*>(&loop))->scheduler_;
}

}  // namespace evco::detail
