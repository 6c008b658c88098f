// Closing a TCP socket that has unread input, or that receives more, resets the connection, which
// can destroy a last reply in transit. So a closed stream lingers: it ends its output, discards its
// input, and destroys the transport only when the peer has acknowledged everything or has closed.

#include <evco/net/stream/detail/stream_core.h>
#include <evco/runtime/control/shield.h>
#include <evco/runtime/control/timeout.h>

#include <algorithm>
#include <array>
#include <format>
#include <mutex>
#include <new>
#include <utility>

namespace evco::detail {
namespace {

constexpr Clock::duration kMinClosePollInterval = std::chrono::milliseconds(2);
constexpr Clock::duration kMaxClosePollInterval = std::chrono::milliseconds(250);
/// How long a peer that has acknowledged all output may continue to send.
constexpr Clock::duration kInputDrainTimeout = std::chrono::seconds(2);
constexpr Clock::duration kCloseTimeoutAtShutdown = std::chrono::seconds(5);

class [[nodiscard]] WaitUntilClosedOperation final : public ConditionOperation {
 public:
  static constexpr const char* kWaitsFor = "a stream's peer to read";

  explicit WaitUntilClosedOperation(StreamCore& core) noexcept : ConditionOperation(core) {}

 private:
  bool check_condition() override { return core_.get_close_state() == CloseState::kClosed; }
};

/// Keeps the runtime from stopping while `core` closes. The close does not depend on it.
Task<> delay_runtime_shutdown(std::shared_ptr<StreamCore> core) {
  set_task_name("closing a stream");
  try {
    co_return co_await WaitUntilClosedOperation(*core);
  } catch (const Cancelled&) {
  }
  co_await shield(try_with_timeout(kCloseTimeoutAtShutdown, WaitUntilClosedOperation(*core)));
  core->request(StreamCore::kAbort);
}

}  // namespace

void StreamCore::request_close(std::shared_ptr<StreamCore> core, Request request) noexcept {
  core->request(request);
  if (core->is_owned_by(Loop::current())) return;
  // A stopping runtime does not wait for the posted request, but it does for a task behind it.
  try {
    if (const std::shared_ptr<Loop> owner_loop = core->get_running_owner())
      owner_loop->spawn([] {});
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
    // `on_loop_stopped` ends the close if the runtime stops first.
  }
}

// A request that has arrived counts even if it is unread, since its reply is missing.
bool StreamCore::is_unused() const noexcept {
  return !has_transferred_bytes() && !has_output() && remote_output_.size() == 0 &&
         writers_.empty() && !is_output_reserved_ && !transport_->has_unread_input();
}

CloseState StreamCore::get_requested_close_state(Requests requests) const noexcept {
  const bool is_cut_off =
      (requests & kUnwind) != 0 && close_state_ == CloseState::kOpen && !is_unused();
  return (requests & kFail) != 0 || is_cut_off ? CloseState::kFailing : CloseState::kClosing;
}

void StreamCore::set_close_state(CloseState state) noexcept {
  EVCO_ASSERT(state > close_state_, "CloseState only increases");
  if (close_state_ == CloseState::kOpen) remote_output_.seal();
  close_state_ = state;
  restart_condition_waiters();
}

bool StreamCore::shut_down_output() noexcept {
  if (close_state_ == CloseState::kOpen) set_close_state(CloseState::kShuttingDown);
  advance_close();
  return close_state_ == CloseState::kHalfClosed;
}

void StreamCore::begin_close(CloseState state) noexcept {
  if (is_closed()) return;
  const bool is_in_use = reader_ != nullptr || !writers_.empty() || is_output_reserved_;
  if (owner_ && is_in_use) owner_->on_interrupted();
  const bool is_flushed = close_state_ == CloseState::kHalfClosed;
  set_close_state(state == CloseState::kClosing && is_flushed ? CloseState::kLingering : state);
  restart_reader();
  restart_all_writers();
  advance_close();
  if (!transport_) return;

  self_ = shared_from_this();
  Loop& loop = get_owner_loop();
  if (is_writable_) stall_start_ = loop.now();
  arm_timer(loop.now() + kMinClosePollInterval);
  try {
    loop.spawn(delay_runtime_shutdown(std::static_pointer_cast<StreamCore>(self_)));
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
    // `on_loop_stopped` ends the close if the runtime stops first.
  }
}

// Makes every transition that needs no waiting. It runs after each event once the state is not
// kOpen.
void StreamCore::advance_close() noexcept {
  if (!transport_) return;
  take_remote_output();
  const bool is_flushed = flush() && !is_write_in_progress() && is_writable_ && !output_error_;
  const bool is_ending =
      close_state_ == CloseState::kShuttingDown || close_state_ == CloseState::kClosing;
  if (is_flushed && is_ending) {
    const IoResult result = transport_->shutdown_write();
    record_send(result);
    if (!result.would_block && !result.error) {
      if (self_) stall_start_ = get_owner_loop().now();
      set_close_state(is_closed() ? CloseState::kLingering : CloseState::kHalfClosed);
    }
  }
  if (!is_closed()) return;
  // Unread input is the only way to show a failure to the peer of a Unix socket.
  if (close_state_ == CloseState::kFailing && try_finish_close()) return;
  discard_input();
  if (!try_finish_close()) set_read_interest(!is_input_ended_);
}

bool StreamCore::try_finish_close() noexcept {
  bool is_finished = false;
  if (output_error_) {
    is_finished = true;
  } else if (close_state_ == CloseState::kLingering) {
    is_finished = is_input_ended_ ||
                  (!has_discarded_input_ && transport_->get_unacknowledged_output_size() == 0);
  } else if (close_state_ == CloseState::kFailing && !has_output() && remote_output_.size() == 0 &&
             !is_write_in_progress()) {
    is_finished =
        transport_->get_unacknowledged_output_size() == 0 || transport_->poll_disconnect().error;
  }
  if (is_finished) close_transport(output_error_ || close_state_ == CloseState::kFailing);
  return is_finished;
}

// The kernel has no event for acknowledgements. While output is buffered, the write timeout
// applies.
void StreamCore::poll_close(Clock::time_point now) noexcept {
  if (try_finish_close()) return;
  if (is_writable_ && !has_output() && !is_write_in_progress()) {
    const auto size = static_cast<std::uint32_t>(transport_->get_unacknowledged_output_size());
    if (size != std::exchange(stall_queued_size_, size)) stall_start_ = now;
    if (now - stall_start_ >= (size == 0 ? kInputDrainTimeout : get_write_timeout())) {
      return abort(std::make_error_code(std::errc::timed_out));
    }
  }
  has_discarded_input_ = false;
  arm_timer(now + std::clamp(now - stall_start_, kMinClosePollInterval, kMaxClosePollInterval));
}

void StreamCore::discard_input() noexcept {
  constexpr int kMaxReceiveCount = 16;
  std::array<char, 16 * 1024> buffer;  // NOLINT(*-member-init): it is only written.
  IoResult result;
  for (int count = 0; !result.would_block && !is_input_ended_; ++count) {
    if (count == kMaxReceiveCount) {
      // A descriptor is reported again by itself.
      if (!is_detached_ && transport_->get_descriptor() < 0) request_deferred(kReady);
      return;
    }
    result = transport_->receive(buffer);
    has_discarded_input_ = has_discarded_input_ || result.bytes != 0;
    is_input_ended_ = result.eof || result.error;
  }
}

void StreamCore::abort(std::error_code error) noexcept {
  if (!transport_) return;
  if (close_state_ == CloseState::kLingering) {
    // The kernel continues to deliver the output without this process.
    discard_input();
    return close_transport(/*should_abort=*/false);
  }
  if (owner_ && error == Errc::closed) owner_->on_interrupted();
  if (is_closed()) discarded_output_size_ += transport_->get_unacknowledged_output_size();
  discard_output();
  output_error_ = error;
  close_transport(/*should_abort=*/true);
  input_error_ = error;
}

void StreamCore::close_transport(bool should_abort) noexcept {
  set_close_state(CloseState::kClosed);
  input_error_ = Errc::closed;
  leave_loop();
  restart_reader();
  restart_all_writers();
  // Destroyed after the lock is released, since each calls other objects.
  const std::shared_ptr<LoopBound> self = std::move(self_);
  std::shared_ptr<StreamOwner> owner;
  std::unique_ptr<Transport> transport;
  {
    const std::lock_guard guard(binding_lock_);
    owner = std::move(owner_);
    transport = std::move(transport_);
  }
  if (should_abort) transport->abort();
}

void StreamCore::on_loop_stopped() noexcept {
  const std::shared_ptr<LoopBound> self = std::move(self_);
  if (!self) return;
  leave_loop();
  const std::lock_guard guard(binding_lock_);
  close_without_loop(close_state_);
}

// Sends what the transport takes without waiting. A `state` of kClosed means to abort.
void StreamCore::close_without_loop(CloseState state) noexcept {
  if (!transport_) return;
  is_detached_ = true;
  if (state == CloseState::kClosing && is_closed()) state = close_state_;
  remote_output_.seal();
  bool is_clean = close_state_ == CloseState::kLingering;
  if (!is_clean && state != CloseState::kClosed && flush_without_loop()) {
    is_clean = state == CloseState::kClosing && (close_state_ == CloseState::kHalfClosed ||
                                                 !transport_->shutdown_write().would_block);
  }
  if (is_clean) {
    discard_input();
  } else {
    discard_output();
    transport_->abort();
    if (owner_) owner_->on_interrupted();
  }
  close_state_ = CloseState::kClosed;
  input_error_ = Errc::closed;
  if (!output_error_) output_error_ = Errc::closed;
  transport_.reset();
  owner_.reset();
}

bool StreamCore::flush_without_loop() noexcept {
  remote_output_.move_to(output_);
  for (IoResult result; !output_error_ && !result.would_block && has_output();) {
    iovec vector{};
    result = transport_->send({&vector, output_.fill_vectors({&vector, 1})});
    output_error_ = result.error;
    if (!result.error) output_.consume(result.bytes);
    has_pending_output_ = transport_->get_pending_output_size() != 0;
  }
  return !output_error_ && !has_output();
}

void StreamCore::report_discarded_output() const noexcept {
  std::exception_ptr error;
  try {
    throw std::system_error(output_error_, std::format("write to {}: discarded {} bytes of output",
                                                       get_name(), discarded_output_size_));
  } catch (...) {
    error = std::current_exception();
  }
  get_owner_loop().report_error(error);
}

}  // namespace evco::detail
