#include <evco/evco.h>

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace streams {

using namespace std::chrono_literals;

// [client]
evco::Task<std::string> send_request(std::string request) {
  evco::Stream server = co_await evco::connect("127.0.0.1:7000");
  co_await server.write(request, "\n");
  const auto answer = co_await server.read_line();
  co_return std::string(answer.value_or("no answer"));
}
// [/client]

// [parser]
// A message is one byte of type, one byte of length, and that many bytes.
evco::Task<> echo_messages(evco::Stream peer) {
  while (co_await peer.fill(2)) {
    const std::size_t size = 2 + static_cast<unsigned char>(peer.buffered()[1]);
    if (!co_await peer.fill(size)) break;
    co_await peer.write(peer.buffered().substr(0, size));
    peer.consume(size);
  }
}
// [/parser]

// [fan-out]
void broadcast_line(std::vector<evco::Stream>& members, std::string_view line) {
  for (evco::Stream& member : members) {
    if (!member.try_write(line, "\n")) member.abort();  // It has fallen too far behind.
  }
}
// [/fan-out]

// [disconnect]
evco::Task<> reply_unless_disconnected(evco::Stream& client, evco::Task<std::string> query) {
  const auto results = co_await evco::when_any(std::move(query), client.wait_for_disconnect());
  if (const auto& reply = std::get<0>(results)) co_await client.write(*reply);
}
// [/disconnect]

// [heartbeat]
evco::Task<> echo_with_heartbeat(evco::Stream peer) {
  for (;;) {
    const auto line = co_await evco::try_with_timeout(30s, peer.read_line());
    if (!line) {
      co_await peer.write("PING\n");  // Half of a line stays in the stream.
    } else if (*line) {
      co_await peer.write(**line, "\n");
    } else {
      break;
    }
  }
}
// [/heartbeat]

}  // namespace streams
