#pragma once

#include <evco/runtime/loop/loop.h>
#include <evco/runtime/sync/event.h>

#include <memory>

namespace evco::detail {

/// A stream's interface to the server that accepted it. The stream releases it on closing. Every
/// function but `get_drain_event` and `on_interrupted` is called on the stream's loop.
class StreamOwner {
 public:
  virtual ~StreamOwner() = default;

  /// The stream is about to move to `loop`.
  virtual void on_move(Loop& loop) noexcept = 0;

  /// The stream was aborted, or closed during an operation, so `Errc::closed` is no misuse.
  virtual void on_interrupted() noexcept = 0;

  /// `next_request` has found no buffered input. Returns the loop to move to, if any. `task_id` is
  /// the `Task::id()` of the coroutine that awaits it.
  virtual Loop* on_requests_done(const void* task_id) noexcept = 0;

  /// `next_request` has received more input.
  virtual void on_requests_begin() noexcept = 0;

  virtual std::shared_ptr<Event> get_drain_event() noexcept = 0;
};

}  // namespace evco::detail
