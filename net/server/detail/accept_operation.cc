#include <evco/net/server/detail/accept_operation.h>
#include <evco/net/server/detail/listener_core.h>

#include <system_error>

namespace evco::detail {

Started AcceptOperation::start_on_owner() {
  constexpr int kAwaitsPerAccept = 16;
  if (has_paused_ && !retries_after_pause_) return Started::kDone;
  consume_budget(kAwaitsPerAccept);
  auto& core = get_core<ListenerCore>();
  const std::error_code error = core.try_accept(accepted_);
  if (!error) return Started::kDone;
  has_paused_ = core.park_or_throw(*this, error);
  return Started::kWaiting;
}

void AcceptOperation::restore_result() noexcept { get_core<ListenerCore>().restore(accepted_); }

bool AcceptOperation::withdraw() noexcept {
  unlink();
  return true;
}

}  // namespace evco::detail
