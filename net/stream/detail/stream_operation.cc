#include <evco/net/stream/detail/stream_core.h>
#include <evco/net/stream/detail/stream_operation.h>
#include <evco/runtime/prefetch.h>

namespace evco::detail {

Started StreamOperation::start() {
  if (failure()) [[unlikely]]
    return deliver_failure();
  if (task_loop_ == nullptr) task_loop_ = &loop();
  if (const auto owner_loop = core_.bind_or_get_owner(loop())) {
    retain_core();
    return start_on(*owner_loop);
  }
  if (!was_parked_) return start_on_owner_loop();
  const Started started = start_on_owner_loop();
  if (started == Started::kDone && failure()) [[unlikely]]
    return deliver_failure();
  return started;
}

// A reset restarts a stream's reader and writer together. If they are siblings in a `when_all` or a
// group, the first to fail cancels the other, whose failure could then not be caught. So that one
// throws Cancelled, and the stream keeps the error for its next operation. The cancellation is
// visible in time only on the task's own loop.
Started StreamOperation::deliver_failure() {
  if (&loop() != task_loop_) return start_on(*task_loop_);
  if (is_cancelled()) fail(cancellation());
  return Started::kDone;
}

void StreamOperation::prefetch() const noexcept {
  // The addresses at its end are seldom used.
  prefetch_bytes(&core_, sizeof(StreamCore) - 2 * sizeof(Address));
}

Started StreamOperation::start_later() {
  retain_core();
  return start_on(loop());
}

void StreamOperation::retain_core() noexcept {
  if (!retained_core_) retained_core_ = core_.shared_from_this();
}

Started StreamOperation::park() noexcept {
  retain_core();
  is_parked_ = was_parked_ = true;
  return Started::kWaiting;
}

bool ReadOperation::try_complete(const Loop& current_loop) {
  return core_.can_take_input(current_loop) && try_take();
}

Started ReadOperation::start_on_owner_loop() { return core_.start_read(*this); }

bool ReadOperation::withdraw() noexcept {
  core_.withdraw_reader();
  return true;
}

void ReadOperation::fail_with(Errc code) { fail(core_.make_error(code, "read from")); }

void ReadOperation::fail_with_size_limit(std::size_t max_bytes) {
  fail(core_.make_error(Errc::frame_too_long, "read from",
                        "max_bytes (" + std::to_string(max_bytes) + ") exceeded"));
}

Started WriteOperation::start_on_owner_loop() { return core_.start_write(*this); }

bool WriteOperation::withdraw() noexcept {
  if (!core_.interrupt_writer(*this)) return true;
  wake();
  return false;
}

Started ConditionOperation::start_on_owner_loop() {
  if (check_condition()) return Started::kDone;
  core_.add_condition_waiter(*this);
  return park();
}

bool ConditionOperation::withdraw() noexcept {
  core_.remove_condition_waiter(*this);
  return true;
}

}  // namespace evco::detail
