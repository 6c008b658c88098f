#include <evco/net/stream/detail/move_operations.h>
#include <evco/net/stream/detail/stream_core.h>

#include <stdexcept>
#include <utility>

namespace evco::detail {

Started NextRequestOperation::start_on_owner_loop() {
  StreamOwner* const owner = core_.get_owner_on_loop();
  if (!has_notified_owner_ && owner != nullptr && core_.is_between_requests()) {
    has_notified_owner_ = true;
    if (Loop* const target = owner->on_requests_done(get_awaiting_task_id())) {
      retain_core();
      core_.move_to(*target);
      resume_on(*target);
      return start_on(*target);
    }
  }
  return ReadOperation::start_on_owner_loop();
}

bool NextRequestOperation::try_take() {
  if (core_.is_drained()) return true;
  if (core_.get_input().empty()) return false;
  StreamOwner* const owner = core_.get_owner_on_loop();
  if (has_notified_owner_ && owner != nullptr) owner->on_requests_begin();
  return has_input_ = true;
}

Started MoveStreamOperation::start_on_owner_loop() {
  if (&target_.runtime() != &loop().runtime()) {
    throw std::logic_error("Stream::move_to: loop belongs to another Runtime");
  }
  const bool should_move = &target_ != &loop() && !std::exchange(has_moved_, true);
  if (should_move) {
    retain_core();
    core_.move_to(target_);
  }
  resume_on(target_);
  return should_move ? start_on(target_) : Started::kDone;
}

}  // namespace evco::detail
