#include <evco/net/stream/detail/condition_operations.h>
#include <evco/net/stream/detail/stream_core.h>

#include <utility>

namespace evco::detail {

bool WaitWritableOperation::check_condition() {
  const bool is_writable = core_.try_drain_output_to(low_watermark_);
  if (const std::error_code error = core_.get_write_error(/*adds_output=*/true)) {
    fail(core_.make_connection_error(error, "write to"));
    return true;
  }
  return is_writable;
}

bool WaitForDisconnectOperation::check_condition() { return core_.poll_disconnect(includes_eof_); }

bool CloseOperation::check_condition() {
  if (!std::exchange(has_started_, true)) {
    // A write timeout closes the stream too, and the caller may not have seen that yet.
    if (core_.is_closed() && !core_.has_unreported_loss()) return true;
    core_.begin_close(CloseState::kClosing);
  }
  if (core_.get_close_state() == CloseState::kClosing) return false;
  if (const std::error_code error = core_.get_output_error()) {
    fail(core_.make_connection_error(error, "write to"));
  }
  return true;
}

}  // namespace evco::detail
