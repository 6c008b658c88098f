#include <evco/tests/examples/kv/protocol.h>
#include <evco/tests/support/client.h>
#include <evco/tests/support/process.h>
#include <evco/tests/support/wait.h>
#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

namespace evco::test {
namespace {

using namespace std::string_literals;

std::string fetch_all_replies(std::uint16_t port, const std::string& commands) {
  Client client(port);
  client.send(commands);
  client.shutdown_write();
  return client.read_to_end();
}

std::string generate_random_commands(int count) {
  const Words names{"GET", "get", "Set", "SET", "DEL", "incr", "INCR", "PING", "echo", "nothing"};
  const Words arguments{"",   "a",  "b",  "0",  "-1",  "41",       "9223372036854775806",
                        "01", "-0", "+1", " 1", "1.5", "a\0\r\n"s, "-9223372036854775808"};
  std::mt19937 random(1);
  std::string commands;
  while (count-- > 0) {
    Words words{names[random() % names.size()]};
    for (auto argument_count = random() % 4; argument_count > 0; --argument_count) {
      words.push_back(arguments[random() % arguments.size()]);
    }
    commands += encode_array(words);
  }
  return commands;
}

/// The times are far enough apart that no reply depends on when its command executes.
std::string generate_expiry_commands(int count) {
  const Words times{"100000", "0", "-1", "x", "1.5", "9223372036854775807"};
  const Words options{"NX", "xx", "GET", "KEEPTTL", "EX", "EX", "PX", "other"};
  const Words conditions{"NX", "XX", "gt", "LT", "other"};
  std::mt19937 random(2);
  const auto choose = [&](const Words& words) { return words[random() % words.size()]; };
  std::string commands;
  while (count-- > 0) {
    const std::string key = choose({"x", "y"});
    Words set_command{"SET", key, std::to_string(count)};
    for (auto option_count = random() % 4; option_count > 0; --option_count) {
      const std::string& option = set_command.emplace_back(choose(options));
      if (option == "EX" || option == "PX") set_command.push_back(choose(times));
    }
    // Each valid time is used once, so GT and LT never compare equal times.
    const std::string seconds = std::to_string(200'000 + 1000 * (count * 7919 % 10'007));
    Words expire_command{"EXPIRE", key, choose({seconds, seconds, "0", "-1", "x", times.back()})};
    for (auto condition_count = random() % 3; condition_count > 0; --condition_count) {
      expire_command.push_back(choose(conditions));
    }
    commands += encode_array(set_command) + encode_array(expire_command);
    commands += encode_array({"GET", key});
  }
  return commands;
}

class KvInterop : public ::testing::Test {
 protected:
  void TearDown() override {
    EXPECT_EQ(server_.stop(), 0);
    EXPECT_EQ(server_.read_stderr(), "");
  }

  /// Runs one of Redis's clients against the server and returns its output.
  std::string run_client(Words command, std::string_view input = {}) {
    command.insert(command.begin() + 1, {"-h", "127.0.0.1", "-p", std::to_string(server_.port())});
    Process client(command, input);
    EXPECT_EQ(client.wait(), 0) << client.read_stderr();
    return client.read_stdout();
  }

  ServerProcess server_{"examples/kv_server", {"--threads", "2"}};
};

TEST_F(KvInterop, RedisCliCommandsSucceed) {
  EXPECT_EQ(run_client({"redis-cli", "--no-raw"},
                       "ping\necho hi\nset n 41\nincr n\nget n\ndel n m\nget n\nincr\n"),
            "PONG\n\"hi\"\nOK\n(integer) 42\n\"42\"\n(integer) 1\n(nil)\n"
            "(error) ERR wrong number of arguments for 'incr' command\n");
  const std::string binary = "a\0\r\n\xff"s;
  EXPECT_EQ(run_client({"redis-cli", "-x", "set", "binary"}, binary), "OK\n");
  EXPECT_EQ(run_client({"redis-cli", "--raw", "get", "binary"}), binary + "\n");
}

TEST_F(KvInterop, RedisCliPipeModeSucceeds) {
  std::string commands;
  for (int index = 0; index < 5000; ++index) commands += encode_array({"INCR", "n"});
  EXPECT_TRUE(
      run_client({"redis-cli", "--pipe"}, commands).ends_with("errors: 0, replies: 5000\n"));
  EXPECT_EQ(run_client({"redis-cli", "get", "n"}), "5000\n");
}

TEST_F(KvInterop, RedisBenchmarkIncrementsAreAllCounted) {
  const std::string report = run_client({"redis-benchmark", "-t", "ping,set,get,incr", "-P", "16",
                                         "-c", "10", "-n", "3200", "--csv"});
  for (const char* name : {"PING_INLINE", "PING_MBULK", "SET", "GET", "INCR"}) {
    EXPECT_NE(report.find("\""s + name + "\","), std::string::npos) << report;
  }
  EXPECT_EQ(run_client({"redis-cli", "get", "counter:__rand_int__"}), "3200\n");
}

TEST_F(KvInterop, RepliesMatchRedisByteForByte) {
  const std::uint16_t port = find_unused_port();
  Process redis({"redis-server", "--bind", "127.0.0.1", "--port", std::to_string(port), "--save",
                 "", "--dir", ::testing::TempDir()});
  ASSERT_TRUE(wait_until([&] {
    return redis.read_stdout().find("Ready to accept connections") != std::string::npos;
  })) << redis.read_stdout();

  const std::string long_word(100, 'x');
  for (const std::string& commands : Words{
           generate_random_commands(3000),
           generate_expiry_commands(2000),
           "ttl t\nset t 1\nttl t\npttl t\nttl\nexpire t\nset t 1 exat 1\nget t\n",
           "echo a\vb\necho a\fb\necho \v\fa\necho 'a'\vb\n",
           encode_array({long_word + long_word, long_word, long_word, "c"}) +
               encode_array({"a\r\nb\0c"s, "x\0y"s}),
           "\r\n  \n*0\r\n*-1\r\n\"\" a\nping\r\nquit\nping\n",
           R"(echo "\n\r\t\b\a\x41\xZZ\q\"")"s + "\necho 'a\\'b\\n'\necho a\"b c\"\n",
           "ping\necho \"a\n",
           "echo 'a'b\n",
           "*x\r\n",
           "*01\r\n",
           "*1\r\n+a\r\n",
           "*1\r\n\r\nping\r\n",
           "*1\r\n$-1\r\n",
           "*1\r\n$x\r\n",
       }) {
    const std::string expected = fetch_all_replies(port, commands);
    EXPECT_NE(expected, "");
    EXPECT_EQ(fetch_all_replies(server_.port(), commands), expected);
  }
}

}  // namespace
}  // namespace evco::test
