// The steps of docs/tutorial.md. The program runs the last one.

#include <evco/evco.h>

#include <chrono>
#include <format>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

using namespace std::chrono_literals;

// [lines]
evco::Task<std::optional<std::string>> read_name(evco::Stream& client) {
  co_await client.write("Your name?\n");
  const auto line = co_await evco::try_with_timeout(30s, client.read_line(32));
  if (!line || !*line) co_return std::nullopt;  // Timeout, or end of stream.
  co_return std::string(**line);
}

evco::Task<> echo_with_name(evco::Stream client) {
  const auto name = co_await read_name(client);
  if (!name) co_return;
  while (const auto line = co_await client.read_line()) {
    co_await client.write(*name, ": ", *line, "\n");
  }
}
// [/lines]

// [room]
using Room = evco::Broadcast<std::string>;

evco::Task<> publish_lines(evco::Stream& client, Room room, std::string name) {
  while (co_await client.next_request()) {
    if (const auto line = co_await client.read_line()) {
      room.send(std::format("{}: {}\n", name, std::string_view(*line)));
    }
  }
}

evco::Task<> write_messages(evco::Stream& client, Room::Receiver messages) {
  while (const auto message = co_await messages.receive()) co_await client.write(*message);
}
// [/room]

// [member]
evco::Task<> serve_member(evco::Stream client, Room room) {
  const auto name = co_await read_name(client);
  if (!name) co_return;
  Room::Receiver messages = room.subscribe();
  room.send(std::format("* {} joined\n", *name));
  co_await evco::with_cleanup(evco::when_any(publish_lines(client, room, *name),
                                             write_messages(client, std::move(messages))),
                              [&] { room.send(std::format("* {} left\n", *name)); });
}
// [/member]

// [main]
int main() {
  const Room room(4096);
  evco::Runtime runtime;
  runtime.block_on(evco::until_signal(
      evco::serve(evco::Listener::bind("127.0.0.1:7001"),
                  [room](evco::Stream client) { return serve_member(std::move(client), room); })));
}
// [/main]
