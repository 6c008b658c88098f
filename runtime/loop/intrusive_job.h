#pragma once

#include <evco/runtime/loop/loop.h>
#include <evco/runtime/scheduler/detail/job.h>

namespace evco {

/// A callback that is its own queue node, so that posting it allocates nothing and cannot fail. It
/// is for closing and cancelling; `Loop::post` is simpler for everything else.
///
/// Thread safety: any thread may post it. It must stay alive, and must not be posted again, until
/// `on_posted` is called.
class IntrusiveJob : private detail::Job {
 public:
  /// Calls `on_posted` on `loop`, in order with the caller's other posts. If the loop has stopped,
  /// calls it on this thread before returning.
  void post_or_invoke(Loop& loop) noexcept {
    if (!detail::get_scheduler(loop).submit(*this)) on_posted();
  }

 protected:
  ~IntrusiveJob() = default;

  /// May destroy the job or post it again.
  virtual void on_posted() noexcept = 0;

 private:
  void run() noexcept final { on_posted(); }
};

}  // namespace evco
