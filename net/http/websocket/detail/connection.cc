#include <evco/net/http/websocket/detail/connection.h>

#include <evco/net/http/message/detail/syntax.h>
#include <evco/runtime/control/shield.h>
#include <evco/runtime/control/sleep.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/control/when_any.h>
#include <evco/runtime/loop/loop.h>
#include <evco/runtime/task/result.h>

#include <algorithm>
#include <chrono>
#include <format>
#include <mutex>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace evco::http::detail {
namespace {

/// How long the application may reply to the last messages before the Close frame is sent.
constexpr std::chrono::seconds kMaxCloseReplyDelay(1);

/// Throws: std::invalid_argument if text is not UTF-8.
Opcode select_message_opcode(bool is_text, std::string_view payload) {
  if (!is_text) return Opcode::kBinary;
  if (is_valid_utf8(payload)) return Opcode::kText;
  throw std::invalid_argument(std::format(
      "WebSocket: the text to send ({}) is not UTF-8; use send_binary", quote_text(payload)));
}

TimedOut create_websocket_timeout(const Address& peer, std::string_view name, Delay timeout) {
  return TimedOut(std::format("WebSocket with {}: {} ({} ms) expired", peer, name,
                              timeout.length() / std::chrono::milliseconds(1)));
}

}  // namespace

/// Counts a send as in progress, so that the Close frame follows it.
class WebSocketConnection::SendGuard {
 public:
  explicit SendGuard(WebSocketConnection& connection) noexcept
      : connection_(connection),
        is_allowed_((connection.send_state_.fetch_add(kSendIncrement) & kClosingFlag) == 0) {}
  SendGuard(const SendGuard&) = delete;
  ~SendGuard() {
    if (connection_.send_state_.fetch_sub(kSendIncrement) == kSendIncrement + kClosingFlag)
      connection_.output_idle_event_.set();
  }

  bool is_allowed() const noexcept { return is_allowed_; }

 private:
  WebSocketConnection& connection_;
  bool is_allowed_;
};

WebSocketConnection::WebSocketConnection(Stream stream, WebSocketRole role,
                                         const WebSocketOptions& options, HandshakeResult handshake)
    : stream_(std::move(stream)),
      role_(role),
      handshake_(std::move(handshake)),
      ping_interval_(options.ping_interval),
      pong_timeout_(options.pong_timeout),
      write_timeout_(options.write_timeout),
      close_timeout_(options.close_timeout),
      decoder_(role, options.max_message_bytes, handshake_.window_bits != 0),
      last_input_time_(Clock::now()) {
  stream_.set_read_timeout(Delay::forever());
  stream_.set_idle_timeout(Delay::forever());
  stream_.set_write_timeout(write_timeout_);
}

Task<> WebSocketConnection::run(std::shared_ptr<WebSocketConnection> self) {
  std::exception_ptr cancellation;
  try {
    const auto result =
        co_await as_result(when_any(when_all(self->read_input(), self->close_output()),
                                    self->write_pongs(), self->keep_alive()));
    if (!result) self->end_input({.code = kAbnormalClosure}, result.exception());
    self->request_close(kAbnormalClosure);
    // The outcome is already decided, and a peer may disconnect as soon as it has the Close frame.
    static_cast<void>(co_await as_result(self->stream_.close()));
  } catch (const Cancelled&) {
    cancellation = std::current_exception();
  }
  if (cancellation) static_cast<void>(co_await shield(as_result(self->close_without_waiting())));
  self->closed_event_.set();
  if (cancellation) std::rethrow_exception(cancellation);
}

Task<> WebSocketConnection::send(std::shared_ptr<WebSocketConnection> self, bool is_text,
                                 std::string_view payload) {
  const Opcode opcode = select_message_opcode(is_text, payload);
  const SendGuard guard(*self);
  if (!guard.is_allowed()) [[unlikely]]
    self->throw_send_error(self->create_error(Errc::closed, "send after the close began"));
  const EncodedFrame frame(self->role_, opcode, payload, self->handshake_.window_bits);
  try {
    co_await self->stream_.write(frame.get_header(), frame.get_payload());
  } catch (const std::system_error&) {
    self->throw_send_error(std::current_exception());
  }
}

bool WebSocketConnection::try_send(bool is_text, std::string_view payload) {
  const Opcode opcode = select_message_opcode(is_text, payload);
  const SendGuard guard(*this);
  return guard.is_allowed() && try_write_frame(opcode, payload, handshake_.window_bits);
}

void WebSocketConnection::begin_close(int code, BufferSlice reason) noexcept {
  is_closed_by_application_ = true;
  request_close(code, std::move(reason));
  interrupt_wait();
}

void WebSocketConnection::abort() {
  stream_.abort();
  begin_close(kAbnormalClosure);
}

std::optional<CloseStatus> WebSocketConnection::get_close_status() const {
  const std::lock_guard guard(status_lock_);
  return close_status_;
}

std::exception_ptr WebSocketConnection::get_failure() const noexcept {
  const std::lock_guard guard(status_lock_);
  return input_error_;
}

bool WebSocketConnection::is_own_error(const std::exception_ptr& error) const noexcept {
  const std::lock_guard guard(status_lock_);
  return error == input_error_ || error == send_error_;
}

Task<> WebSocketConnection::read_input() {
  try {
    CloseStatus status = co_await read_until_close_frame();
    std::exception_ptr failure;
    if (status.code == kAbnormalClosure)
      failure = create_error(Errc::unexpected_eof, "the input ended without a Close frame");
    end_input(std::move(status), std::move(failure));
  } catch (const FrameError& error) {
    const std::error_code code = error.close_code == kMessageTooBig
                                     ? make_error_code(Errc::frame_too_long)
                                     : std::make_error_code(std::errc::protocol_error);
    end_input({error.close_code, error.what()}, create_error(code, error.what()));
  }
  static_cast<void>(co_await try_with_timeout(kMaxCloseReplyDelay, output_idle_event_.wait()));
  request_close(kNormalClosure);
}

Task<CloseStatus> WebSocketConnection::read_until_close_frame() {
  for (std::size_t unconsumed_size = 0;;) {
    if (!co_await stream_.fill(unconsumed_size + 1)) co_return CloseStatus{kAbnormalClosure};
    record_input();
    std::string_view input = stream_.buffered();
    const std::size_t input_size = input.size();
    bool has_capacity = true;
    while (has_capacity) {
      std::optional<DecodedMessage> message = decoder_.decode(input);
      if (!message) break;
      if (message->opcode == Opcode::kClose) co_return parse_close_payload(message->payload);
      if (message->opcode == Opcode::kPing) {
        answer_ping(std::move(message->payload));
      } else if (message->opcode != Opcode::kPong) {
        if (is_discarding_messages_) [[unlikely]] {
          // A receiver must not mistake the messages before this one for all of them.
          finish(create_error(Errc::closed, "messages that arrived after close were discarded"));
          continue;
        }
        has_capacity = push({std::move(message->payload), message->opcode == Opcode::kText});
      }
    }
    stream_.consume(input_size - input.size());
    unconsumed_size = has_capacity ? input.size() : 0;
    if (has_capacity) continue;
    is_waiting_for_capacity_ = true;
    co_await wait_for_capacity();
    is_waiting_for_capacity_ = false;
    is_discarding_messages_ = is_closed_by_application_ && is_full();
  }
}

void WebSocketConnection::answer_ping(BufferSlice payload) {
  if (is_close_frame_written_) return;
  if (!pong_pending_event_.is_set() && try_write_frame(Opcode::kPong, payload)) return;
  // While the output is blocked, only the latest ping is answered (RFC 6455, section 5.5.3).
  pending_pong_ = std::move(payload);
  pong_pending_event_.set();
}

void WebSocketConnection::record_input() {
  last_input_time_ = Loop::current()->get_cached_time();
  if (!std::exchange(is_awaiting_pong_, false)) return;
  stream_.set_write_timeout(write_timeout_);
  input_event_.set();
}

void WebSocketConnection::end_input(CloseStatus status, std::exception_ptr failure) noexcept {
  {
    const std::lock_guard guard(status_lock_);
    if (close_status_) return;
    close_status_ = std::move(status);
    input_error_ = failure;
  }
  finish(std::move(failure));
  input_ended_event_.set();
}

Task<> WebSocketConnection::write_pongs() {
  for (;;) {
    co_await pong_pending_event_.wait();
    while (pending_pong_ && !is_close_frame_written_) {
      BufferSlice payload = *std::exchange(pending_pong_, std::nullopt);
      // The reader reports a failed connection, after the input that preceded the failure.
      static_cast<void>(co_await as_result(write_control_frame(Opcode::kPong, std::move(payload))));
    }
    pong_pending_event_.reset();
  }
}

Task<> WebSocketConnection::keep_alive() {
  for (;;) {
    const Clock::time_point previous_input_time = last_input_time_;
    co_await sleep_until(ping_interval_.after(previous_input_time));
    if (is_closing()) break;
    if (last_input_time_ != previous_input_time) continue;

    is_awaiting_pong_ = true;
    input_event_.reset();
    stream_.set_write_timeout(std::min(pong_timeout_.length(), write_timeout_.length()));
    Result<> written = co_await as_result(write_control_frame(Opcode::kPing, {}));
    stream_.set_write_timeout(write_timeout_);
    // A reader that waits for the application sees neither the pong nor a failure.
    if (is_waiting_for_capacity_) {
      written.value();
      last_input_time_ = Clock::now();
      continue;
    }
    const bool has_input = co_await try_with_timeout(pong_timeout_, input_event_.wait());
    if (is_closing()) break;
    if (has_input) continue;
    const TimedOut error =
        create_websocket_timeout(get_peer_address(), "pong_timeout", pong_timeout_);
    end_input({.code = kAbnormalClosure}, std::make_exception_ptr(error));
    stream_.abort();
    co_return;
  }
  co_await sleep_for(Delay::forever());
}

Task<> WebSocketConnection::close_output() {
  static_cast<void>(co_await when_any(output_idle_event_.wait(), stream_.draining()));
  request_close(kGoingAway);
  co_await output_idle_event_.wait();
  is_close_frame_written_ = true;
  static_cast<void>(
      co_await as_result(write_control_frame(Opcode::kClose, create_close_payload())));
  if (!co_await try_with_timeout(close_timeout_, input_ended_event_.wait()))
    throw create_websocket_timeout(get_peer_address(), "close_timeout", close_timeout_);
}

Task<> WebSocketConnection::write_control_frame(Opcode opcode, BufferSlice payload) {
  const EncodedFrame frame(role_, opcode, payload);
  co_await stream_.write(frame.get_header(), frame.get_payload());
  co_await stream_.flush();
}

bool WebSocketConnection::try_write_frame(Opcode opcode, std::string_view payload,
                                          int window_bits) {
  const EncodedFrame frame(role_, opcode, payload, window_bits);
  return stream_.try_write(frame.get_header(), frame.get_payload());
}

void WebSocketConnection::request_close(int code, BufferSlice reason) noexcept {
  {
    const std::lock_guard guard(status_lock_);
    if (requested_code_ != 0) return;
    requested_code_ = code;
    requested_reason_ = std::move(reason);
    if (send_state_.fetch_or(kClosingFlag) != 0) return;
  }
  output_idle_event_.set();
}

std::string WebSocketConnection::create_close_payload() const {
  const std::lock_guard guard(status_lock_);
  // The peer's status is echoed, and a violation is described, unless the application has a reason.
  if (close_status_ && (input_error_ || requested_code_ == kNormalClosure))
    return format_close_payload(close_status_->code, close_status_->reason);
  return format_close_payload(requested_code_, requested_reason_);
}

Task<> WebSocketConnection::close_without_waiting() {
  request_close(kGoingAway);
  if (!is_close_frame_written_ && output_idle_event_.is_set())
    static_cast<void>(try_write_frame(Opcode::kClose, create_close_payload()));
  end_input({.code = kAbnormalClosure}, create_error(Errc::closed, "its task was cancelled"));
  // Output that the transport does not accept now is left to the stream's background close.
  static_cast<void>(co_await try_with_timeout(Clock::duration::zero(), stream_.close()));
}

std::exception_ptr WebSocketConnection::create_error(std::error_code code,
                                                     std::string_view message) const {
  return std::make_exception_ptr(
      std::system_error(code, std::format("WebSocket with {}: {}", get_peer_address(), message)));
}

void WebSocketConnection::throw_send_error(std::exception_ptr error) {
  {
    const std::lock_guard guard(status_lock_);
    if (!send_error_) send_error_ = input_error_ ? input_error_ : error;
    error = send_error_;
  }
  std::rethrow_exception(error);
}

}  // namespace evco::http::detail
