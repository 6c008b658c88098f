#pragma once

#include <evco/net/http/message/request.h>
#include <evco/net/http/message/response.h>
#include <evco/net/http/websocket/options.h>
#include <evco/net/http/websocket/socket.h>
#include <evco/runtime/task/task.h>

#include <functional>
#include <utility>

namespace evco::http {

/// A coroutine that takes a WebSocket, by reference or by value.
template <class Function>
concept WebSocketHandler = TaskFunction<Function, WebSocket&> || TaskFunction<Function, WebSocket>;

namespace detail {
Response create_websocket_response(const Request& request,
                                   std::function<Task<>(WebSocket&)> handler,
                                   WebSocketOptions options);
}

/// Returns the response that accepts a WebSocket handshake, after which `handler` runs with the
/// socket. `request` lives until the handler has returned. The socket then closes with 1000, unless
/// it was moved elsewhere. An exception closes it with 1011 and goes to `on_error`, except for a
/// failure of the socket itself. A drain closes it with 1001.
///
/// The response refuses an invalid handshake with 400, 405 or 426, and a page of another origin
/// with 403 unless `options` allows it.
///
/// Throws: std::invalid_argument if an option is invalid.
template <WebSocketHandler Function>
Response upgrade_websocket(const Request& request, Function handler,
                           WebSocketOptions options = {}) {
  auto call = [handler = std::move(handler)](WebSocket& socket) mutable {
    if constexpr (TaskFunction<Function, WebSocket&>) {
      return std::invoke(handler, socket);
    } else {
      return std::invoke(handler, std::move(socket));
    }
  };
  return detail::create_websocket_response(
      request, detail::erase_task_function<WebSocket&>(std::move(call)), std::move(options));
}

}  // namespace evco::http
