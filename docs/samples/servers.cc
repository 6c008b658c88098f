#include <evco/evco.h>

#include <chrono>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace servers {

using namespace std::chrono_literals;

// [server]
evco::Task<> serve_client(evco::Stream client) {
  while (co_await client.next_request()) {
    const auto line = co_await client.read_line();
    co_await client.write("you said ", *line, "\n");
  }
}

void run_server() {
  evco::Runtime runtime;
  auto listener = evco::Listener::bind("127.0.0.1:7000");
  runtime.block_on(
      evco::until_signal(evco::serve(std::move(listener), serve_client, {.idle_timeout = 5min})));
}
// [/server]

// [by-peer]
evco::Loop& select_loop_by_host(const evco::Address& peer, std::span<evco::Loop* const> loops) {
  return *loops[std::hash<std::string>()(peer.host()) % loops.size()];
}

// Loop 0 only accepts.
const evco::ServerOptions kByHost = {.placement = select_loop_by_host, .loops = {1, 2, 3}};
// [/by-peer]

// [route]
evco::Task<> join_room(evco::Stream client) {
  const auto room = co_await client.read_line();
  if (!room) co_return;
  const evco::Runtime& runtime = evco::Loop::current()->runtime();
  co_await client.move_to(runtime.loop(std::hash<std::string_view>()(*room) % runtime.size()));
  co_await client.write("welcome to ", *room, "\n");  // On the room's loop.
}
// [/route]

struct RequestCounter {
  std::size_t count = 0;
};

// [per-loop]
evco::Task<> count_requests(evco::Stream client, evco::PerLoop<RequestCounter>& counters) {
  while (co_await client.next_request()) {
    RequestCounter& counter = counters.local();  // next_request may have changed the thread.
    co_await client.read_line();
    co_await client.write(std::to_string(++counter.count), "\n");
  }
}
// [/per-loop]

}  // namespace servers
