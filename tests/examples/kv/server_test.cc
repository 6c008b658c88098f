#include <evco/examples/kv/parser.h>
#include <evco/tests/examples/kv/protocol.h>
#include <evco/tests/examples/repeat_text.h>
#include <evco/tests/examples/segment_count.h>
#include <evco/tests/support/client.h>
#include <evco/tests/support/process.h>
#include <evco/tests/support/wait.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <csignal>
#include <format>
#include <set>
#include <string>
#include <vector>

namespace evco::test {
namespace {

constexpr std::size_t kMiB = 1024 * 1024;

std::string make_key(int number) { return std::format("key{}", number); }
std::string encode_integer(int number) { return std::format(":{}\r\n", number); }

/// Each test ends by checking that the server stops cleanly and has reported no error.
class KvServer : public ::testing::Test {
 protected:
  void TearDown() override {
    EXPECT_EQ(server_.is_running() ? server_.stop() : server_.wait(), 0);
    EXPECT_EQ(server_.read_stderr(), "");
  }

  void expect_replies(const std::string& commands, const std::string& replies) {
    client_.send(commands);
    const std::string actual = client_.read(replies.size());
    if (replies.size() < 4096) {
      EXPECT_EQ(actual, replies);
    } else {
      EXPECT_TRUE(actual == replies) << actual.substr(0, 200);
    }
  }

  ServerProcess server_{"examples/kv_server", {"--threads", "2"}};
  Client client_{server_.port()};
};

TEST_F(KvServer, CommandNamesAreCaseInsensitive) {
  expect_replies("PING\r\npInG hi\necho 'a b'\n",
                 "+PONG\r\n" + encode_bulk("hi") + encode_bulk("a b"));
  expect_replies("get a\nSet a 41\nINCR a\nGeT a\nGET A\n",
                 "$-1\r\n+OK\r\n:42\r\n$2\r\n42\r\n$-1\r\n");
  expect_replies("incr b\nDel a missing b a\nDEL a\nGET b\n", ":1\r\n:2\r\n:0\r\n$-1\r\n");
}

TEST_F(KvServer, BinaryAndEmptyStringsRoundTrip) {
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  expect_replies(encode_array({"SET", bytes, ""}) + encode_array({"SET", "", bytes}),
                 "+OK\r\n+OK\r\n");
  expect_replies(encode_array({"GET", bytes}) + encode_array({"GET", ""}),
                 encode_bulk("") + encode_bulk(bytes));
}

TEST_F(KvServer, CommandErrorPreservesValueAndConnection) {
  expect_replies("SET a 9223372036854775807\nINCR a\nSET a 1 EX 0\nSET a 1 x\nGET a\n",
                 "+OK\r\n-ERR increment or decrement would overflow\r\n"
                 "-ERR invalid expire time in 'set' command\r\n-ERR syntax error\r\n" +
                     encode_bulk("9223372036854775807"));
  expect_replies("SET a 01\nINCR a\n", "+OK\r\n-ERR value is not an integer or out of range\r\n");
  expect_replies("GET\n", "-ERR wrong number of arguments for 'get' command\r\n");
  expect_replies(encode_array({"no\r\n+OK", "a"}) + "PING\n",
                 "-ERR unknown command 'no  +OK', with args beginning with: 'a' \r\n+PONG\r\n");
}

TEST_F(KvServer, QuitProtocolErrorAndHttpRequestCloseConnection) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"quit\r\n", "+OK\r\n"},
      {"*x\r\n", "-ERR Protocol error: invalid multibulk length\r\n"},
      {"POST / HTTP/1.1\r\n", "-ERR Protocol error: this is not an HTTP server\r\n"},
      {"Host: localhost\r\n", "-ERR Protocol error: this is not an HTTP server\r\n"},
  };
  for (const auto& [last, reply] : cases) {
    Client other(server_.port());
    other.send("PING\r\n" + last + "SET after 1\r\n");
    EXPECT_EQ(other.read_to_end(), "+PONG\r\n" + reply);
  }
  expect_replies("GET after\n", "$-1\r\n");
}

TEST_F(KvServer, HalfCloseDiscardsOnlyPartialCommand) {
  Client other(server_.port());
  other.send("SET a whole\r\n*3\r\n$3\r\nSET\r\n$1\r\na\r\n$7\r\npart");
  other.shutdown_write();
  EXPECT_EQ(other.read_to_end(), "+OK\r\n");
  expect_replies("GET a\n", encode_bulk("whole"));
}

TEST_F(KvServer, RepliesAreOrderedAcrossShardsAndBatches) {
  std::string commands;
  std::string replies;
  Words delete_command{"DEL"};
  for (int index = 0; index < 1500; ++index) {
    commands += encode_array({"SET", make_key(index), std::to_string(index)}) +
                encode_array({"INCR", make_key(index)}) + "ECHO " + make_key(index) + "\n" +
                encode_array({"GET", make_key(index)});
    replies += "+OK\r\n" + encode_integer(index + 1) + encode_bulk(make_key(index)) +
               encode_bulk(std::to_string(index + 1));
    delete_command.push_back(make_key(index));
  }
  expect_replies(commands + encode_array(delete_command) + encode_array(delete_command),
                 replies + ":1500\r\n:0\r\n");
}

TEST_F(KvServer, ConcurrentIncrementsAreAllCounted) {
  std::vector<Client> clients;
  while (clients.size() < 4) clients.emplace_back(server_.port());
  for (int round = 0; round < 20; ++round) {
    for (Client& client : clients) client.send(repeat_text("INCR n\r\n", 10));
  }
  std::set<std::string> seen;
  for (Client& client : clients) {
    for (int index = 0; index < 200; ++index) seen.insert(client.read_line().value());
  }
  EXPECT_EQ(seen.size(), 800U);
  expect_replies("GET n\n", encode_bulk("800"));
}

TEST_F(KvServer, BatchRepliesUseOneSend) {
  constexpr int kBatchCount = 20;
  // The larger size exceeds a task's budget, so the server yields in the middle of the replies.
  for (const int size : {16, 600}) {
    std::string commands;
    for (int index = 0; index < size; ++index)
      commands += encode_array({"SET", make_key(index), "x"});
    const std::size_t initial_segment_count = count_received_segments(client_);
    for (int batch = 0; batch < kBatchCount; ++batch)
      expect_replies(commands, repeat_text("+OK\r\n", size));
    const std::size_t send_count = count_received_segments(client_) - initial_segment_count;
    EXPECT_GE(send_count, std::size_t{kBatchCount});
    EXPECT_LE(send_count, std::size_t{kBatchCount + kBatchCount / 4})
        << size << " commands per batch";
  }
}

TEST_F(KvServer, ValueAtSizeLimitRoundTrips) {
  const std::string value = encode_bulk(std::string(kv::kMaxValueBytes - 1, 'a') + 'z');
  client_.send("*3\r\n$3\r\nSET\r\n$1\r\na\r\n");
  expect_replies(value, "+OK\r\n");
  expect_replies("GET a\n", value);
}

TEST_F(KvServer, ValueOverSizeLimitIsRejectedAtHeader) {
  client_.send("*3\r\n$3\r\nSET\r\n$1\r\na\r\n$67108865\r\n");
  EXPECT_EQ(client_.read_to_end(),
            "-ERR Protocol error: invalid bulk length: the limit is 64 MiB\r\n");
}

TEST_F(KvServer, LongPipelineBeforeFirstReadDoesNotDeadlock) {
  const std::string text(1000, 'a');
  expect_replies(repeat_text(encode_array({"ECHO", text}), 16000),
                 repeat_text(encode_bulk(text), 16000));
}

TEST_F(KvServer, PipelinedLargeGetsUseBoundedMemory) {
  constexpr int kGetCount = kSanitized ? 48 : 400;
  const std::string value(kMiB, 'a');
  expect_replies(encode_array({"SET", "a", value}), "+OK\r\n");
  Client slow(server_.port());
  slow.send(repeat_text("GET a\r\n", kGetCount));
  ASSERT_TRUE(slow.wait_readable(kWaitTimeout));
  // Pending replies retain the value that they read.
  expect_replies("SET a new\n", "+OK\r\n");
  const std::string reply = encode_bulk(value);
  for (int index = 0; index < kGetCount; ++index)
    ASSERT_TRUE(slow.read(reply.size()) == reply) << index;
  if (!kSanitized) {
    EXPECT_LT(server_.get_peak_resident_bytes(), 160 * kMiB);
  }
}

TEST_F(KvServer, ResetWithPendingRepliesClosesOnlyThatClient) {
  expect_replies(encode_array({"SET", "a", std::string(kMiB, 'a')}), "+OK\r\n");
  const std::size_t descriptors = server_.count_open_descriptors();
  Client other(server_.port());
  other.send(repeat_text("GET a\r\n", 100));
  ASSERT_TRUE(other.wait_readable(kWaitTimeout));
  other.reset();
  EXPECT_TRUE(wait_until([&] { return server_.count_open_descriptors() == descriptors; }));
  expect_replies("PING\n", "+PONG\r\n");
}

TEST_F(KvServer, DrainCompletesPartialCommand) {
  Client idle(server_.port());
  expect_replies("PING\r\n*2\r\n$4\r\nINCR\r\n", "+PONG\r\n");
  server_.signal(SIGTERM);
  EXPECT_EQ(idle.read_to_end(), "");
  client_.send("$1\r\nn\r\n");
  EXPECT_EQ(client_.read_to_end(), ":1\r\n");
  EXPECT_EQ(server_.wait(), 0);
}

TEST_F(KvServer, PipelinedCommandsTakeEffectInOrderAcrossShards) {
  constexpr int kKeyCount = 8;
  constexpr int kRepeatCount = 16;
  std::string increments;
  std::string reversed_gets;
  for (int index = 0; index < kKeyCount; ++index) {
    expect_replies(encode_array({"SET", make_key(index), "0"}), "+OK\r\n");
    increments += encode_array({"INCR", make_key(index)});
    reversed_gets.insert(0, encode_array({"GET", make_key(index)}));
  }
  Client writer(server_.port());
  for (int round = 0; round < 100; ++round) {
    writer.send(repeat_text(increments, kRepeatCount));
    client_.send(repeat_text(reversed_gets, kRepeatCount));
    for (int repeat = 0; repeat < kRepeatCount; ++repeat) {
      // A key that is read later was incremented earlier, so its value is not smaller.
      std::vector<int> values;
      for (int index = 0; index < kKeyCount; ++index) {
        ASSERT_TRUE(client_.read_line());
        values.push_back(std::stoi(client_.read_line().value()));
        ASSERT_TRUE(writer.read_line());
      }
      ASSERT_TRUE(std::ranges::is_sorted(values)) << ::testing::PrintToString(values);
    }
  }
}

TEST_F(KvServer, ConcurrentMultiKeyDeletesAreAtomic) {
  constexpr int kKeyCount = 100;
  std::string sets;
  Words delete_command{"DEL"};
  for (int index = 0; index < kKeyCount; ++index) {
    sets += encode_array({"SET", make_key(index), "x"});
    delete_command.push_back(make_key(index));
  }
  const std::string forward_delete = encode_array(delete_command);
  std::reverse(delete_command.begin() + 1, delete_command.end());
  const std::string reverse_delete = encode_array(delete_command);
  Client other(server_.port());
  for (int round = 0; round < 100; ++round) {
    expect_replies(sets, repeat_text("+OK\r\n", kKeyCount));
    client_.send(forward_delete);
    other.send(reverse_delete);
    const std::set<std::string> counts{client_.read_line().value(), other.read_line().value()};
    ASSERT_EQ(counts, (std::set<std::string>{":0\r", ":100\r"}));
  }
}

TEST_F(KvServer, KeyWithTimeToLiveExpires) {
  expect_replies("SET a x PX 20\n", "+OK\r\n");
  EXPECT_TRUE(wait_until([&] {
    client_.send("TTL a\n");
    return client_.read_line() == ":-2\r";
  }));
}

}  // namespace
}  // namespace evco::test
