// Starts echo_server, chat_server and a proxy in front of the echo server, and opens to each a
// third of the connections. There are two rounds, so that a leak can be distinguished from cache
// warm-up.

#include <evco/tests/soak/load.h>
#include <evco/tests/soak/server_under_test.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <print>
#include <stdexcept>
#include <string_view>

namespace evco::test {
namespace {

struct SoakOptions {
  std::size_t seconds = 600;
  std::size_t connection_count = 10'000;
};

SoakOptions parse_options(int argc, char** argv) {
  constexpr const char* kUsage = "usage: soak [--seconds 2..86400] [--connections 60..30000]";
  SoakOptions options;
  for (int index = 1; index < argc; index += 2) {
    const std::string_view flag = argv[index];
    require(index + 1 < argc && (flag == "--seconds" || flag == "--connections"), kUsage);
    const std::string_view text = argv[index + 1];
    std::size_t& value = flag == "--seconds" ? options.seconds : options.connection_count;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    require(error == std::errc() && end == text.end(), kUsage);
  }
  require(options.seconds >= 2 && options.seconds <= 86'400, kUsage);
  require(options.connection_count >= 60 && options.connection_count <= 30'000, kUsage);
  return options;
}

void print_round(const char* name, const LoadRound& round) {
  std::print("{:12} {} connections, {} MiB checked", name, round.connection_count,
             round.bytes_checked >> 20);
  for (std::size_t mode_index = 0; mode_index < kDisconnectModeNames.size(); ++mode_index) {
    std::print(", {} {}", round.disconnect_counts[mode_index], kDisconnectModeNames[mode_index]);
  }
  std::puts("");
}

Task<> run_round(const SoakOptions& options, ServerUnderTest& echo, ServerUnderTest& chat,
                 ServerUnderTest& proxy) {
  const auto duration = std::chrono::milliseconds(options.seconds * 500);
  LoadRound echo_round(echo.port(), duration);
  LoadRound chat_round(chat.port(), duration);
  LoadRound proxy_round(proxy.port(), duration);
  std::size_t max_open_count = 0;
  co_await with_task_group([&](TaskGroup& group) -> Task<> {
    const std::size_t room_count = options.connection_count / 3 / kRoomSize;
    for (std::size_t room_index = 0; room_index < room_count; ++room_index) {
      group.spawn(run_chat_room(chat_round, "r" + std::to_string(room_index)));
    }
    for (std::size_t index = room_count * kRoomSize; index < options.connection_count; ++index) {
      group.spawn(run_echo_client(index % 2 == 0 ? echo_round : proxy_round));
    }
    // The echo server's count includes the connections that come through the proxy.
    const auto count_open_connections = [&] {
      return echo.fetch_connection_count() + chat.fetch_connection_count();
    };
    while (!echo_round.is_finished()) {
      co_await sleep_for(duration / 20);
      const std::size_t open_count = co_await run_blocking(count_open_connections);
      max_open_count = std::max(max_open_count, open_count);
    }
  });
  print_round("echo_server", echo_round);
  print_round("chat_server", chat_round);
  print_round("proxy", proxy_round);
  std::println("{} connections were open concurrently", max_open_count);
}

void run_soak(const SoakOptions& options) {
  require(raise_descriptor_limit() > options.connection_count + 100,
          "the descriptor limit (ulimit -Hn) must exceed --connections by more than 100");
  ServerUnderTest echo("echo_server");
  ServerUnderTest chat("chat_server");
  ServerUnderTest proxy("proxy", {"--upstream", "127.0.0.1:" + std::to_string(echo.port())});
  const std::array servers = {&proxy, &chat, &echo};
  try {
    Runtime runtime({.threads = 1});
    for (const char* round_name : {"round 1", "round 2"}) {
      runtime.block_on(run_round(options, echo, chat, proxy));
      for (ServerUnderTest* server : servers) server->check_idle_resources(round_name);
    }
    for (ServerUnderTest* server : servers) server->stop();
  } catch (...) {
    for (const ServerUnderTest* server : servers) std::fputs(server->read_stderr().c_str(), stderr);
    throw;
  }
}

}  // namespace
}  // namespace evco::test

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    evco::test::run_soak(evco::test::parse_options(argc, argv));
  } catch (const std::exception& error) {
    std::println(stderr, "soak: {}", error.what());
    return 1;
  }
  std::puts("passed");
  return 0;
}
