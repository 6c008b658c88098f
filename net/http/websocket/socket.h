#pragma once

#include <evco/net/address/address.h>
#include <evco/net/http/websocket/detail/receive_operation.h>
#include <evco/net/http/websocket/message.h>
#include <evco/runtime/base/bytes.h>
#include <evco/runtime/task/task.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace evco::http {

namespace detail {
class WebSocketConnection;
}

/// One end of a WebSocket connection (RFC 6455), from `upgrade_websocket` or `connect_websocket`.
///
///   while (auto message = co_await socket.receive()) co_await socket.send(*message);
///
/// Pings, fragments and the closing handshake are handled whether or not a task is receiving.
///
/// Thread safety: any thread, with any number of senders and receivers. Each message is sent as a
/// unit, and is delivered to one receiver.
class WebSocket {
 public:
  /// An empty socket, like one that was moved from. Using it throws `std::logic_error`.
  WebSocket() = default;
  /// For `upgrade_websocket` and `connect_websocket`.
  explicit WebSocket(std::shared_ptr<detail::WebSocketConnection> connection) noexcept
      : connection_(std::move(connection)) {}
  /// Leaves the source empty.
  WebSocket(WebSocket&&) noexcept = default;
  /// Closes the previous connection, as the destructor does.
  WebSocket& operator=(WebSocket other) noexcept {
    connection_.swap(other.connection_);
    return *this;
  }
  /// Closes in the background: with 1000, or with 1011 if an exception or a cancellation destroys
  /// it.
  ~WebSocket();

  /// Whether it has a connection, open or closed.
  explicit operator bool() const noexcept { return connection_ != nullptr; }

  /// Waits for the next message, and returns a `std::optional<WebSocketMessage>`. That is empty
  /// once the peer has sent a Close frame, with any code. It can be an operand of `select`.
  ///
  /// Throws: after the messages that preceded the failure, `std::system_error` with
  /// `Errc::frame_too_long`, `std::errc::protocol_error`, `Errc::unexpected_eof` or the
  /// connection's error; TimedOut if a ping or a Close frame was not answered.
  /// Cancellation: no message is lost.
  detail::ReceiveMessageOperation receive();

  /// Sends a text message, and waits while the peer is behind. An lvalue or a view must stay valid
  /// until then; a temporary is moved into the task.
  ///
  /// Throws: std::invalid_argument if `text` is not UTF-8; `std::system_error` with `Errc::closed`
  /// once closing has begun, or with the connection's error.
  /// Cancellation: as for `Stream::write`: the message is sent whole or not at all, or else the
  /// connection is aborted.
  template <Bytes Text>
  Task<> send_text(Text&& text) {
    return send_data(/*is_text=*/true, std::forward<Text>(text));
  }

  /// The same for a binary message.
  template <Bytes Data>
  Task<> send_binary(Data&& data) {
    return send_data(/*is_text=*/false, std::forward<Data>(data));
  }

  /// The same for a message of either type.
  Task<> send(const WebSocketMessage& message) { return send_data(message.is_text, message.data); }
  /// The same for a temporary message.
  Task<> send(WebSocketMessage&& message) {
    return send_data(message.is_text, std::move(message.data));
  }

  /// Sends a text message without waiting. Returns false, with nothing sent, if 64 KiB of output
  /// is buffered, another send is waiting, or the connection is closing or has failed.
  ///
  /// Throws: std::invalid_argument if `text` is not UTF-8.
  [[nodiscard]] bool try_send(std::string_view text);
  /// The same for a message of either type.
  [[nodiscard]] bool try_send(const WebSocketMessage& message);

  /// Sends a Close frame after the sends in progress, and waits for the peer's. Messages that
  /// arrive meanwhile can still be received. Past 64 KiB of unreceived ones the rest is discarded,
  /// and `receive` throws `Errc::closed` instead of returning them.
  ///
  /// Throws: std::invalid_argument if `code` cannot be sent, or `reason` is not UTF-8 of at most
  /// 123 bytes; what `receive` throws if the connection ends without the peer's Close frame.
  /// Cancellation: the close continues in the background.
  Task<> close(int code = kNormalClosure, std::string_view reason = {});

  /// Resets the connection and discards its buffered output.
  void abort();

  /// Waits until the connection is closed, for any cause. It consumes no message.
  ///
  /// Cancellation: no effect.
  Task<> wait_closed();

  /// Returns nullopt until the input has ended. Then it returns the peer's code and reason, those
  /// of the peer's protocol violation, or 1006.
  std::optional<CloseStatus> get_close_status() const;

  /// Returns the negotiated subprotocol, which is empty if there is none.
  const std::string& get_protocol() const;

  /// Returns the address of the connection's peer, which may be a proxy.
  const Address& get_peer_address() const;

 private:
  using ConnectionPointer = std::shared_ptr<detail::WebSocketConnection>;

  const ConnectionPointer& get_connection() const;

  template <Bytes Data>
  Task<> send_data(bool is_text, Data&& data) {
    if constexpr (std::is_lvalue_reference_v<Data>) {
      return send_view(get_connection(), is_text, to_string_view(data));
    } else {
      return send_owned(get_connection(), is_text, std::forward<Data>(data));
    }
  }

  template <Bytes Data>
  static Task<> send_owned(ConnectionPointer connection, bool is_text, Data data) {
    co_await send_view(std::move(connection), is_text, to_string_view(data));
  }

  static Task<> send_view(ConnectionPointer connection, bool is_text, std::string_view payload);

  ConnectionPointer connection_;
};

}  // namespace evco::http
