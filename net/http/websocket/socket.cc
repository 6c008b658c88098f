#include <evco/net/http/websocket/socket.h>

#include <evco/net/http/message/detail/syntax.h>
#include <evco/net/http/websocket/detail/connection.h>

#include <format>
#include <stdexcept>

namespace evco::http {
namespace {

Task<> close_websocket(std::shared_ptr<detail::WebSocketConnection> connection, int code,
                       BufferSlice reason) {
  connection->begin_close(code, std::move(reason));
  co_await connection->wait_closed();
  if (const std::exception_ptr failure = connection->get_failure()) std::rethrow_exception(failure);
}

Task<> wait_for_websocket_close(std::shared_ptr<detail::WebSocketConnection> connection) {
  co_await connection->wait_closed();
}

}  // namespace

WebSocket::~WebSocket() {
  if (connection_) connection_->begin_close(is_unwinding() ? kInternalError : kNormalClosure);
}

detail::ReceiveMessageOperation WebSocket::receive() {
  return detail::ReceiveMessageOperation(get_connection());
}

bool WebSocket::try_send(std::string_view text) {
  return get_connection()->try_send(/*is_text=*/true, text);
}

bool WebSocket::try_send(const WebSocketMessage& message) {
  return get_connection()->try_send(message.is_text, message.data);
}

Task<> WebSocket::close(int code, std::string_view reason) {
  if (!detail::is_valid_close_code(code)) {
    throw std::invalid_argument(std::format(
        "WebSocket::close: code ({}) must be from 1000 to 1003, 1007 to 1014, or 3000 to 4999",
        code));
  }
  if (reason.size() > detail::kMaxControlPayloadBytes - 2 || !detail::is_valid_utf8(reason)) {
    throw std::invalid_argument(
        std::format("WebSocket::close: reason ({}) must be UTF-8 of at most 123 bytes",
                    detail::quote_text(reason)));
  }
  return close_websocket(get_connection(), code, reason);
}

void WebSocket::abort() { get_connection()->abort(); }

Task<> WebSocket::wait_closed() { return wait_for_websocket_close(get_connection()); }

std::optional<CloseStatus> WebSocket::get_close_status() const {
  return get_connection()->get_close_status();
}

const std::string& WebSocket::get_protocol() const { return get_connection()->get_protocol(); }

const Address& WebSocket::get_peer_address() const { return get_connection()->get_peer_address(); }

const WebSocket::ConnectionPointer& WebSocket::get_connection() const {
  if (!connection_) throw std::logic_error("WebSocket: the socket is empty or moved from");
  return connection_;
}

Task<> WebSocket::send_view(ConnectionPointer connection, bool is_text, std::string_view payload) {
  return detail::WebSocketConnection::send(std::move(connection), is_text, payload);
}

}  // namespace evco::http
