// What concerns both directions of a stream: requests, readiness, timeouts and moving.

#include <evco/net/stream/detail/stream_core.h>
#include <evco/net/stream/detail/stream_error.h>
#include <evco/net/stream/stream.h>
#include <evco/net/transport/detail/socket_transport.h>
#include <evco/runtime/block_pool.h>

#include <algorithm>
#include <mutex>
#include <stdexcept>
#include <utility>
#include <vector>

namespace evco::detail {

StreamCore::StreamCore(std::unique_ptr<Transport> transport, Address local, Address peer) noexcept
    : transport_(std::move(transport)), local_(std::move(local)), peer_(std::move(peer)) {}

StreamCore::~StreamCore() {
  if (has_unreported_loss()) report_discarded_output();
}

Stream StreamCore::make_stream(std::unique_ptr<Transport> transport, Address local, Address peer) {
  std::string name = transport->get_name();
  auto core = std::allocate_shared<StreamCore>(BlockAllocator<char>(), std::move(transport),
                                               std::move(local), std::move(peer));
  if (!name.empty()) core->name_ = std::make_unique<const std::string>(std::move(name));
  core->transport_->set_ready_callback(core->make_ready_callback());
  return Stream(std::move(core));
}

ReadyCallback StreamCore::make_ready_callback() noexcept {
  constexpr auto kNotify = [](void* target) noexcept {
    auto& stream = static_cast<StreamCore&>(*static_cast<LoopBound*>(target));
    if (!stream.is_detached_) stream.request_deferred(kReady);
  };
  return {weak_from_this(), kNotify};
}

Stream StreamCore::make_stream(Descriptor socket, Address local, Address peer) {
  auto transport = make_socket_transport(std::move(socket), local.is_ip());
  return make_stream(std::move(transport), std::move(local), std::move(peer));
}

std::string StreamCore::get_name() const {
  if (name_) return *name_;
  // The peer of an accepted Unix socket has no path.
  for (const Address* const address : {&peer_, &local_}) {
    if (!address->host().empty()) return address->to_string();
  }
  return peer_.family() == Address::Family::kUnix ? "an unnamed Unix socket" : "an unnamed stream";
}

std::shared_ptr<StreamOwner> StreamCore::get_owner() const noexcept {
  const std::lock_guard guard(binding_lock_);
  return owner_;
}

void StreamCore::with_transport(const std::function<void(Transport*)>& function) const {
  const std::lock_guard guard(binding_lock_);
  function(transport_.get());
}

void StreamCore::set_timeout(StreamTimeouts::Kind kind, Delay timeout) {
  timeouts_.request(kind, timeout);
  request(kApplyTimeout << kind);
}

std::exception_ptr StreamCore::make_error(std::error_code error, const char* operation,
                                          std::string_view cause) {
  std::string text = operation + (" " + get_name());
  if (!cause.empty()) text.append(": ").append(cause);
  if (error == std::errc::timed_out) {
    return std::make_exception_ptr(StreamError<TimedOut>(weak_from_this(), text));
  }
  const std::string details = transport_ ? transport_->get_error_details() : "";
  if (!details.empty()) text += ": " + details;
  return std::make_exception_ptr(StreamError<std::system_error>(weak_from_this(), error, text));
}

std::exception_ptr StreamCore::make_connection_error(std::error_code error, const char* operation) {
  std::exception_ptr exception = make_error(error, operation);
  // An operation that is refused after a close learns nothing about the output before it.
  if (error != Errc::closed || error == output_error_) is_loss_known_ = true;
  return exception;
}

void StreamCore::on_requests(Requests requests, bool has_loop) noexcept {
  constexpr Requests kAnyClose = kClose | kFail | kUnwind;
  const bool has_new_timeout = requests >= kApplyTimeout;
  if (has_new_timeout) {
    const Clock::time_point now = Clock::now();
    for (const StreamTimeouts::Kind kind : {kRead, kWrite, kIdle}) {
      if ((requests & (kApplyTimeout << kind)) != 0) timeouts_.apply(kind, now);
    }
  }
  // The next receives take the requests that arrived before the drain.
  if ((requests & kDrain) != 0) is_draining_ = is_readable_ = true;
  if ((requests & kAbort) != 0 && !is_closed()) is_loss_known_ = true;
  if ((requests & kEndReservation) != 0) is_output_reserved_ = false;
  if (!has_loop) {
    if ((requests & kEndReservation) != 0) remote_output_.set_paused(false);
    if ((requests & kAbort) != 0) return close_without_loop(CloseState::kClosed);
    if ((requests & kAnyClose) != 0) close_without_loop(get_requested_close_state(requests));
    return;
  }
  if ((requests & kAbort) != 0) abort(Errc::closed);
  if ((requests & kEndReservation) != 0) on_writers_changed();
  if ((requests & kAnyClose) != 0) begin_close(get_requested_close_state(requests));
  if (!transport_) return;
  if ((requests & kSend) != 0) schedule(get_owner_loop());
  if ((requests & kDrain) != 0) restart_reader();
  if (has_new_timeout) update_timer();
  if ((requests & kReady) != 0) on_ready({.read = true, .write = true});
}

void StreamCore::on_adopted(Loop& loop) noexcept {
  has_had_loop_ = is_readable_ = is_writable_ = true;
  is_write_stalled_ = false;
  if (has_output() || remote_output_.size() != 0) schedule(loop);
}

void StreamCore::set_interest(IoEvents events) noexcept {
  if (events == watching() || !transport_) return;
  const int descriptor = transport_->get_descriptor();
  if (descriptor >= 0) watch(get_owner_loop(), descriptor, events);
}

void StreamCore::on_ready(IoEvents ready) noexcept {
  if (!is_writable_ && (write_needs_read_ ? ready.read : ready.write)) on_writable();
  if (!ready.read) return;
  is_readable_ = true;
  restart_condition_waiters();
  if (is_closed()) [[unlikely]] {
    const std::shared_ptr<LoopBound> self = self_;
    return advance_close();
  }
  if (reader_ != nullptr) return restart_reader();
  set_read_interest(false);  // It would wake the loop in every iteration.
}

void StreamCore::add_condition_waiter(ConditionOperation& operation) noexcept {
  operation.next_ = std::exchange(condition_waiters_, &operation);
}

void StreamCore::remove_condition_waiter(ConditionOperation& operation) noexcept {
  ConditionOperation** link = &condition_waiters_;
  while (*link != &operation) link = &(*link)->next_;
  *link = operation.next_;
}

void StreamCore::restart_condition_waiters() noexcept {
  while (condition_waiters_ != nullptr) {
    std::exchange(condition_waiters_, condition_waiters_->next_)->unpark();
  }
}

void StreamCore::record_progress() noexcept {
  has_transferred_bytes_.store(true, std::memory_order_relaxed);
  if (timeouts_.is_enabled(kIdle)) timeouts_.restart(kIdle, get_owner_loop().now());
}

Clock::time_point StreamCore::get_read_deadline() const noexcept {
  if (reader_ == nullptr || !reader_->is_parked_) return StreamTimeouts::kNoDeadline;
  return std::min(timeouts_.get_deadline(kRead), timeouts_.get_deadline(kIdle));
}

Clock::duration StreamCore::get_write_timeout() const noexcept {
  const Clock::duration timeout = timeouts_.get_timeout(kWrite);
  return is_closed() ? std::min(timeout, StreamTimeouts::kDefaultWriteTimeout) : timeout;
}

Clock::time_point StreamCore::get_write_deadline() const noexcept {
  if (is_writable_) return StreamTimeouts::kNoDeadline;
  const Clock::time_point deadline = Delay(get_write_timeout()).after(stall_start_);
  return is_closed() ? deadline : std::min(deadline, timeouts_.get_deadline(kIdle));
}

void StreamCore::update_timer() noexcept {
  constexpr int kSamplesPerTimeout = 8;
  constexpr Clock::duration kMinSampleInterval = std::chrono::milliseconds(1);
  if (!transport_) return;
  Clock::time_point deadline = get_write_deadline();
  if (deadline != StreamTimeouts::kNoDeadline) {
    // The transport's queue can shrink without an event, so a stalled stream samples it.
    const Clock::duration timeout = std::min(get_write_timeout(), timeouts_.get_timeout(kIdle));
    const Delay interval = std::max(timeout / kSamplesPerTimeout, kMinSampleInterval);
    deadline = std::min(deadline, interval.after(get_owner_loop().now()));
  }
  deadline = std::min(deadline, get_read_deadline());
  if (deadline != StreamTimeouts::kNoDeadline) return arm_timer(deadline);
  if (!is_closed() && condition_waiters_ == nullptr) disarm(get_owner_loop());
}

// Progress only postpones deadlines, so an earlier timer stays armed and rechecks when it fires.
void StreamCore::arm_timer(Clock::time_point deadline) noexcept {
  if (armed() && timer_deadline_ <= deadline) return;
  timer_deadline_ = deadline;
  arm(get_owner_loop(), deadline);
}

void StreamCore::on_deadline() noexcept {
  const std::shared_ptr<LoopBound> self = self_;
  const Clock::time_point now = get_owner_loop().now();
  if (!is_writable_) {
    const auto queued_size = static_cast<std::uint32_t>(transport_->get_queued_output_size());
    if (queued_size < std::exchange(stall_queued_size_, queued_size)) {
      stall_start_ = now;
      record_progress();
    }
    if (get_write_deadline() <= now) return abort(std::make_error_code(std::errc::timed_out));
  }
  if (get_read_deadline() <= now) {
    // The read receives once more, so that input that has arrived beats the timeout.
    reader_->has_timed_out_ = is_readable_ = true;
    restart_reader();
  }
  restart_condition_waiters();
  if (is_closed()) poll_close(now);
  update_timer();
}

void StreamCore::leave_loop() noexcept {
  unwatch();
  unschedule();
  disarm(get_owner_loop());
}

void StreamCore::move_to(Loop& loop) {
  if (is_closed()) std::rethrow_exception(make_error(Errc::closed, "move the connection with"));
  std::vector<StreamOperation*> parked;
  if (reader_ != nullptr && reader_->is_parked_) parked.push_back(reader_);
  writers_.for_each([&parked](WriteOperation& writer) {
    if (writer.is_parked_) parked.push_back(&writer);
  });
  loop.post_or_invoke([&loop] { loop.counters().migrations.add(); });
  // Nothing below allocates.
  for (StreamOperation* const operation : parked) operation->is_parked_ = false;
  restart_condition_waiters();
  leave_loop();
  IoWatcher::detach(get_owner_loop(), transport_->get_descriptor());
  if (owner_) owner_->on_move(loop);
  const std::shared_ptr<LoopBound> self = shared_from_this();
  transfer_ownership(loop);
  request(kSend);
  for (StreamOperation* const operation : parked) operation->restart(loop);
}

void StreamCore::wrap_transport(const TransportWrapper& wrap) {
  if (const std::error_code error = get_write_error(/*adds_output=*/false)) {
    std::rethrow_exception(make_connection_error(error, "add TLS to"));
  }
  if (reader_ != nullptr || !writers_.empty() || is_output_reserved_ || has_output()) {
    throw std::logic_error("TLS handshake: another task is using the stream");
  }
  {
    const std::lock_guard guard(binding_lock_);
    transport_ = wrap(transport_, input_.get_view());
  }
  transport_->set_ready_callback(make_ready_callback());
  input_.clear();
  is_readable_ = true;
  is_input_ended_ = false;  // The layer decides whether the end is clean.
}

}  // namespace evco::detail
