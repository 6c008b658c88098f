#include <evco/net/process/process.h>
#include <evco/net/server/listener.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/testing/gtest.h>
#include <evco/tests/support/client.h>
#include <evco/tests/support/process.h>
#include <evco/tests/support/wait.h>
#include <fcntl.h>
#include <gmock/gmock.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <string>
#include <vector>

namespace evco::test {
namespace {

using ::testing::HasSubstr;

constexpr const char* kChatClient = "examples/chat_client";
constexpr const char* kChatServer = "examples/chat_server";

std::vector<std::string> make_command(std::uint16_t port) {
  return {kChatClient, "--port", std::to_string(port)};
}

Task<std::string> read_next_line(Stream& stream) {
  const auto line = co_await with_timeout(kWaitTimeout, stream.read_line());
  co_return line ? std::string(*line) : "end of stream";
}

Task<int> wait_for_exit_code(evco::Process& process) {
  co_return (co_await with_timeout(kWaitTimeout, process.wait())).exit_code;
}

TEST(ChatClient, RedirectedInputIsDeliveredBeforeExit) {
  const ServerProcess server(kChatServer);
  Client observer(server.port());
  observer.send("bob\n");
  EXPECT_EQ(observer.read_line(), "* welcome bob");

  Process client(make_command(server.port()), "ann\nhello\n/who\nunterminated");
  EXPECT_EQ(client.wait(), 0);
  EXPECT_THAT(client.read_stdout(), ::testing::StartsWith("* welcome ann\n* in lobby:"));
  EXPECT_EQ(client.read_stderr(), "");
  for (const char* line : {"* ann joined", "ann: hello", "ann: unterminated", "* ann left"}) {
    EXPECT_EQ(observer.read_line(), line);
  }
}

EVCO_REAL_TIME_TEST(ChatClient, TerminalSessionEndsAtQuitCommand) {
  const ServerProcess server(kChatServer);
  Descriptor master(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  std::array<char, 64> path{};
  CO_ASSERT_EQ(unlockpt(master.get()), 0);
  CO_ASSERT_EQ(ptsname_r(master.get(), path.data(), path.size()), 0);
  const Descriptor terminal(open(path.data(), O_RDWR | O_NOCTTY | O_CLOEXEC));
  Stream keyboard = Stream::from_descriptor(std::move(master));
  auto client = evco::Process::spawn({"sh", "-c", R"(exec "$0" --port "$1" <>"$2" >&0)",
                                      kChatClient, std::to_string(server.port()), path.data()});
  co_await keyboard.write("ann\n");
  EXPECT_EQ(co_await read_next_line(keyboard), "ann") << "the terminal's echo";
  EXPECT_EQ(co_await read_next_line(keyboard), "* welcome ann");
  co_await keyboard.write("/QUIT\n");
  EXPECT_EQ(co_await wait_for_exit_code(client), 0);
}

EVCO_REAL_TIME_TEST(ChatClient, DisconnectRestoresNameAndRoom) {
  Listener listener = Listener::bind("127.0.0.1:0");
  auto client = evco::Process::spawn(make_command(listener.local_address().port()),
                                     {.standard_error = Stdio::kPipe});
  Stream connection = co_await with_timeout(kWaitTimeout, listener.accept());
  co_await connection.write("* welcome ann\n* now in kitchen\n");
  EXPECT_EQ(co_await read_next_line(client.standard_output()), "* welcome ann");
  EXPECT_EQ(co_await read_next_line(client.standard_output()), "* now in kitchen");
  connection.abort();
  EXPECT_EQ(co_await read_next_line(client.standard_error()), "* disconnected; reconnecting");
  co_await client.standard_input().write("typed while disconnected\n");

  for (const char* reply : std::array{"* error: the name ann is taken\n", "* welcome ann\n"}) {
    connection = co_await with_timeout(kWaitTimeout, listener.accept());
    EXPECT_EQ(co_await read_next_line(connection), "ann");
    co_await connection.write(reply);
  }
  EXPECT_EQ(co_await read_next_line(connection), "/join kitchen");
  EXPECT_EQ(co_await read_next_line(connection), "typed while disconnected");
  EXPECT_EQ(co_await read_next_line(client.standard_output()), "* welcome ann");

  // Standard input is still open, with a read pending.
  client.send_signal(SIGINT);
  EXPECT_EQ(co_await wait_for_exit_code(client), 0);
}

TEST(ChatClient, UnreachableServerExitsWithError) {
  const std::string port = std::to_string(find_unused_port());
  Process client({kChatClient, "--port", port, "--attempts", "2"});
  EXPECT_EQ(client.wait(), 1);
  EXPECT_THAT(client.read_stderr(), HasSubstr(port + ": Connection refused"));
}

TEST(ChatClient, InvalidFlagExitsWithUsageError) {
  for (const char* flag : {"--port=x", "--port=0", "--attempts=0", "--host", "--color", "extra"}) {
    Process client({kChatClient, flag});
    EXPECT_EQ(client.wait(), 2);
    EXPECT_THAT(client.read_stderr(), HasSubstr(flag));
  }
}

}  // namespace
}  // namespace evco::test
