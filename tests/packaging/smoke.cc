// Passes tasks, frames, streams and exceptions between a user's code and the library, which another
// compiler or other flags may have built. It prints the version on success.

#include <evco/evco.h>
#include <evco/net/tls/tls.h>

#include <chrono>
#include <iostream>
#include <stdexcept>
#include <string>
#include <utility>

namespace {

using namespace std::chrono_literals;

void require(bool condition, const char* message) {
  if (!condition) throw std::runtime_error(message);
}

evco::Task<> echo_lines(evco::Stream client) {
  while (const auto line = co_await client.read_line()) co_await client.write(*line, "\n");
}

evco::Task<> run_client(std::uint16_t port) {
  evco::Stream stream = co_await evco::connect("localhost:" + std::to_string(port));
  for (std::size_t round = 0; round < 100; ++round) {
    const std::string line(round, 'x');
    co_await evco::schedule_on(evco::Loop::current()->runtime().loop(round % 2));
    co_await stream.write(line, "\n");
    require(co_await stream.read_line() == line, "the response differs from the request");
  }
  const auto timed_read = co_await evco::as_result(evco::with_timeout(1ms, stream.read_some()));
  require(timed_read.error() == std::errc::timed_out, "the timeout did not fire");
}

evco::Task<> count_across_loops() {
  const evco::Channel<std::string> channel(4);
  std::size_t bytes = 0;
  co_await evco::with_task_group([&](evco::TaskGroup& group) -> evco::Task<> {
    group.spawn_on(evco::Loop::current()->runtime().loop(1), [&]() -> evco::Task<> {
      for (int count = 0; count < 100; ++count) co_await channel.send(std::string(50, 'x'));
      channel.close();
    });
    while (const auto text = co_await channel.receive()) bytes += text->size();
  });
  require(bytes == 5000, "the channel lost values");
}

evco::Task<> fail_handshake() {
  auto streams = evco::Stream::pair();
  co_await streams.second.write("This is not TLS.\n");
  const auto stream = co_await evco::as_result(
      evco::tls::connect(std::move(streams.first), evco::tls::Context::client(), "localhost"));
  require(!stream && stream.error() != std::errc::timed_out, "the handshake did not fail");
}

evco::Task<> run_checks() {
  evco::Listener listener = evco::Listener::bind("127.0.0.1:0");
  const std::uint16_t port = listener.local_address().port();
  co_await evco::when_any(evco::serve(std::move(listener), echo_lines), run_client(port));
  co_await count_across_loops();
  co_await fail_handshake();
}

}  // namespace

int main() {
  evco::Runtime runtime({.threads = 2});
  runtime.block_on(run_checks());
  std::cout << EVCO_VERSION << '\n';
}
