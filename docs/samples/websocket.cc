#include <evco/evco.h>
#include <evco/net/http/http.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace websocket {

namespace http = evco::http;

// [server]
evco::Task<> echo_messages(http::WebSocket& socket) {
  while (const auto message = co_await socket.receive()) co_await socket.send(*message);
}

void add_echo_route(http::Router& router) {
  router.get("/ws", [](http::Request& request) {
    return http::upgrade_websocket(request, echo_messages);
  });
}
// [/server]

// [client]
evco::Task<std::string> send_greeting() {
  http::WebSocket socket = co_await http::connect_websocket("ws://127.0.0.1:8080/ws");
  co_await socket.send_text("hello");
  const auto reply = co_await socket.receive();
  co_await socket.close();
  co_return reply ? std::string(reply->data) : "no reply";
}
// [/client]

// [broadcast]
void broadcast_text(const std::vector<http::WebSocket*>& members, std::string_view text) {
  for (http::WebSocket* member : members) {
    if (!member->try_send(text)) member->abort();  // It is closing, or too far behind.
  }
}
// [/broadcast]

// [test]
evco::Task<http::WebSocket> connect_in_memory(const http::Router& router) {
  auto [client, server] = evco::Stream::pair();
  evco::spawn(http::serve_connection(std::move(server), router));
  return http::connect_websocket(std::move(client), "ws://test/ws");
}
// [/test]

}  // namespace websocket
