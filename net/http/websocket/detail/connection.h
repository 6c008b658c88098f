#pragma once

#include <evco/net/http/websocket/detail/frame.h>
#include <evco/net/http/websocket/detail/handshake.h>
#include <evco/net/http/websocket/detail/message_decoder.h>
#include <evco/net/http/websocket/detail/message_queue.h>
#include <evco/net/http/websocket/message.h>
#include <evco/net/http/websocket/options.h>
#include <evco/net/stream/stream.h>
#include <evco/runtime/base/spin_lock.h>
#include <evco/runtime/sync/event.h>
#include <evco/runtime/task/task.h>

#include <atomic>
#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace evco::http::detail {

/// The protocol state of one WebSocket, at either end.
///
/// Protocol: `run` reads the stream and writes the control frames, on one loop, whether or not the
/// application receives. It never waits for output in order to read. The other members are for any
/// thread. Each message is one frame and one write, so the stream orders concurrent senders.
///
/// Closing:
/// 1. `request_close` sets kClosingFlag, which refuses new sends. The application or a drain calls
///    it, or the end of the input does once the application has handled the preceding messages.
/// 2. When the sends in progress have ended, `close_output` writes the Close frame.
/// 3. When the input has ended too, or `close_timeout` has expired, `run` closes the stream.
/// A failure of the stream or an unanswered ping goes directly to step 3. If `run` is cancelled, it
/// sends the Close frame only if that needs no wait.
class WebSocketConnection final : public MessageQueue {
 public:
  WebSocketConnection(Stream stream, WebSocketRole role, const WebSocketOptions& options,
                      HandshakeResult handshake);

  /// Returns when the stream is closed. It throws only Cancelled.
  static Task<> run(std::shared_ptr<WebSocketConnection> self);

  static Task<> send(std::shared_ptr<WebSocketConnection> self, bool is_text,
                     std::string_view payload);
  bool try_send(bool is_text, std::string_view payload);

  /// Starts the closing handshake for an application that may never receive again.
  void begin_close(int code, BufferSlice reason = {}) noexcept;
  void abort();
  Event::WaitOperation wait_closed() noexcept { return closed_event_.wait(); }

  std::optional<CloseStatus> get_close_status() const;
  /// Returns what ended the input, or null if it is open or a Close frame ended it.
  std::exception_ptr get_failure() const noexcept;
  /// Whether `error` came from this connection rather than from the application.
  bool is_own_error(const std::exception_ptr& error) const noexcept;

  const std::string& get_protocol() const noexcept { return handshake_.protocol; }
  const Address& get_peer_address() const { return stream_.peer_address(); }

 private:
  class SendGuard;

  static constexpr std::size_t kClosingFlag = 1;
  static constexpr std::size_t kSendIncrement = 2;

  Task<> read_input();
  Task<CloseStatus> read_until_close_frame();
  void answer_ping(BufferSlice payload);
  void record_input();
  void end_input(CloseStatus status, std::exception_ptr failure) noexcept;
  void on_input_handled() noexcept override { request_close(kNormalClosure); }

  Task<> write_pongs();
  Task<> keep_alive();
  Task<> close_output();
  Task<> write_control_frame(Opcode opcode, BufferSlice payload);
  bool try_write_frame(Opcode opcode, std::string_view payload, int window_bits = 0);

  void request_close(int code, BufferSlice reason = {}) noexcept;
  std::string create_close_payload() const;
  Task<> close_without_waiting();
  bool is_closing() const noexcept { return (send_state_.load() & kClosingFlag) != 0; }
  std::exception_ptr create_error(std::error_code code, std::string_view message) const;
  [[noreturn]] void throw_send_error(std::exception_ptr error);

  Stream stream_;
  const WebSocketRole role_;
  const HandshakeResult handshake_;
  const Delay ping_interval_;
  const Delay pong_timeout_;
  const Delay write_timeout_;
  const Delay close_timeout_;

  // Only for the tasks of `run`.
  MessageDecoder decoder_;
  Clock::time_point last_input_time_;
  std::optional<BufferSlice> pending_pong_;
  bool is_awaiting_pong_ = false;
  bool is_waiting_for_capacity_ = false;
  bool is_discarding_messages_ = false;
  bool is_close_frame_written_ = false;

  // kClosingFlag, plus kSendIncrement for each send in progress.
  std::atomic<std::size_t> send_state_ = 0;
  std::atomic<bool> is_closed_by_application_ = false;

  mutable SpinLock status_lock_;  // Guards the next five.
  int requested_code_ = 0;
  BufferSlice requested_reason_;
  std::optional<CloseStatus> close_status_;
  std::exception_ptr input_error_;
  std::exception_ptr send_error_;

  Event pong_pending_event_;
  Event input_event_;
  Event input_ended_event_;
  Event output_idle_event_;  // kClosingFlag is set, and no send is in progress.
  Event closed_event_;
};

}  // namespace evco::http::detail
