#include <evco/runtime/loop/loop.h>
#include <evco/runtime/os/detail/signal_queue.h>
#include <evco/runtime/os/signals.h>

namespace evco::detail {

Started SignalWaitOperation::start() { return loop().get_service<SignalQueue>().add_waiter(*this); }

void SignalWaitOperation::restore_result() noexcept {
  loop().get_service<SignalQueue>().deliver_signal(received_signal_);
}

bool SignalWaitOperation::withdraw() noexcept {
  return loop().get_service<SignalQueue>().remove_waiter(*this);
}

}  // namespace evco::detail
