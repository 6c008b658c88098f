// Copies lines from standard input to chat_server, and the server's lines to standard output. After
// a disconnect it reconnects with backoff, and restores its name and its room.

#include <evco/evco.h>
#include <evco/examples/chat/name.h>
#include <evco/examples/chat/protocol.h>
#include <evco/examples/chat_client_flags.h>
#include <evco/examples/flags.h>
#include <evco/net/process/standard_streams.h>
#include <evco/runtime/control/retry.h>

#include <chrono>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <format>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace chat {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kWelcomePrefix = "* welcome ";
constexpr std::string_view kRoomPrefix = "* now in ";
/// The server's lines are longer than those that it accepts: `/who` lists a whole room.
constexpr std::size_t kMaxServerLineBytes = 16 * 1024 * 1024;

bool is_quit_command(std::string_view line) {
  try {
    return parse_request(line).kind == Request::Kind::kQuit;
  } catch (const CommandError&) {
    return false;
  }
}

class Client {
 public:
  explicit Client(ClientSettings settings) : settings_(std::move(settings)) {}

  evco::Task<> run() {
    const evco::RetryOptions retry_options{.max_attempts = settings_.max_attempts, .max_delay = 5s};
    for (;;) {
      evco::Stream server = co_await evco::retry(
          retry_options, [this] { return evco::with_timeout(10s, connect_and_restore()); });
      if (!name_.empty()) co_await output_.write(kWelcomePrefix, name_, "\n");
      co_await evco::when_any(send_input(server), print_messages(server));
      if (is_leaving_) break;
      server.abort();
      co_await output_.flush();
      static_cast<void>(co_await evco::as_result(errors_.write("* disconnected; reconnecting\n")));
      co_await evco::sleep_for(100ms);  // A server that closes each connection is not flooded.
    }
    co_await output_.close();
  }

 private:
  evco::Task<evco::Stream> connect_and_restore() {
    evco::Stream server = co_await evco::connect(settings_.server);
    if (name_.empty()) co_return server;
    // The name is taken until the server notices that the previous connection is gone.
    co_await server.write(name_, "\n");
    const auto reply = co_await server.read_line();
    if (!reply || !reply->starts_with(kWelcomePrefix)) {
      throw std::runtime_error(
          std::format("cannot rejoin as {}: {}", name_, reply.value_or("connection closed")));
    }
    if (!room_.empty()) co_await server.write("/join ", room_, "\n");
    co_return server;
  }

  /// Ends only by cancellation or an error of standard input: `print_messages` detects the end of
  /// the connection, once it has printed all that arrived.
  evco::Task<> send_input(evco::Stream& server) {
    for (;;) {
      if (!unsent_line_) unsent_line_ = co_await input_.read_line();
      if (!unsent_line_) {
        is_leaving_ = true;
        static_cast<void>(co_await evco::as_result(server.shutdown_write()));
        break;
      }
      const auto result = co_await evco::as_result(server.write(*unsent_line_, "\n"));
      if (!result) break;
      is_leaving_ = is_quit_command(*std::exchange(unsent_line_, std::nullopt));
      if (is_leaving_) break;
    }
    co_await evco::sleep_for(evco::Delay::forever());
  }

  evco::Task<> print_messages(evco::Stream& server) {
    for (;;) {
      const auto result = co_await evco::as_result(server.read_line(kMaxServerLineBytes));
      // Without a clean end, the last lines may not have arrived, which the exit status must show.
      if (!result && !is_leaving_) co_return;
      const std::optional<evco::BufferSlice>& line = result.value();
      if (!line) co_return;
      // No member can send such a line, because a name cannot start with "*".
      if (line->starts_with(kWelcomePrefix)) name_ = line->substr(kWelcomePrefix.size());
      if (line->starts_with(kRoomPrefix)) room_ = line->substr(kRoomPrefix.size());
      co_await output_.write(*line, "\n");
    }
  }

  const ClientSettings settings_;
  evco::Stream input_ = evco::open_stdin();
  evco::Stream output_ = evco::open_stdout();
  evco::Stream errors_ = evco::open_stderr();
  std::optional<evco::BufferSlice> unsent_line_;  // It is sent on the next connection.
  std::string name_;
  std::string room_;
  bool is_leaving_ = false;
};

}  // namespace
}  // namespace chat

int main(int argc, char** argv) {
  try {
    const std::optional<chat::ClientSettings> settings = chat::parse_client_flags(argc, argv);
    if (!settings) return 0;
    evco::Runtime runtime({.threads = 1});
    runtime.block_on(evco::until_signal([&]() -> evco::Task<> {
      chat::Client client(*settings);
      co_await client.run();
    }));
    return 0;
  } catch (const examples::UsageError& error) {
    std::fprintf(stderr, "chat_client: %s (see --help)\n", error.what());
    return 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "chat_client: %s\n", error.what());
    return 1;
  }
}
