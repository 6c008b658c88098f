// chat_server as a process. chat_protocol_test.cc and chat_room_test.cc test its parts.

#include <evco/tests/examples/segment_count.h>
#include <evco/tests/support/client.h>
#include <evco/tests/support/metrics.h>
#include <evco/tests/support/process.h>
#include <evco/tests/support/wait.h>
#include <gtest/gtest.h>

#include <chrono>
#include <csignal>
#include <deque>
#include <format>
#include <future>
#include <map>
#include <optional>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

namespace evco::test {
namespace {

using namespace std::chrono_literals;
using Lines = std::vector<std::string>;

constexpr std::size_t kBytesPerKiB = 1024;

/// Returns a line that starts with `number` and is 1 KiB long with its terminator.
std::string make_numbered_line(std::size_t number) {
  std::string line = std::to_string(number);
  line.resize(kBytesPerKiB - 1, static_cast<char>('a' + number % 26));
  return line;
}

std::future<void> send_numbered_lines(Client& client, std::size_t count) {
  return std::async(std::launch::async, [&client, count] {
    for (std::size_t number = 0; number < count; ++number)
      client.send(make_numbered_line(number) + "\n");
  });
}

bool is_error(const std::optional<std::string>& line) {
  return line && line->starts_with("* error: ");
}

class ChatServer : public ::testing::Test {
 protected:
  void TearDown() override {
    members_.clear();
    EXPECT_EQ(server_.stop(), 0);
    EXPECT_EQ(server_.read_stderr(), "");
  }

  /// All earlier members must still be in the lobby, with no unread lines.
  Client& join_lobby(const std::string& name, const ClientOptions& options = {}) {
    Client client(server_.port(), options);
    client.send(name + "\n");
    EXPECT_EQ(client.read_line(), "* welcome " + name);
    for (Client& other : members_) EXPECT_EQ(other.read_line(), "* " + name + " joined");
    return members_.emplace_back(std::move(client));
  }

  ServerProcess server_{"examples/chat_server", {"--threads", "3", "--metrics-port", "0"}};
  std::deque<Client> members_;
};

TEST_F(ChatServer, MessagesAndNoticesReachOtherMembers) {
  Client& ann = join_lobby("ann");
  Client& bob = join_lobby("bob");
  bob.send("hello\n/who\n/QUIT\nunheard\n");
  EXPECT_EQ(bob.read_to_end(), "* in lobby: ann bob\n");
  EXPECT_EQ(ann.read_line(), "bob: hello");
  EXPECT_EQ(ann.read_line(), "* bob left");
  ann.send("/who\n");
  EXPECT_EQ(ann.read_line(), "* in lobby: ann");
}

TEST_F(ChatServer, InvalidNameAllowsRetry) {
  Client& ann = join_lobby("Ann");
  Client other(server_.port());
  for (const std::string& name :
       Lines{"Ann", "aNN", "two words", "a:b", "*star", std::string(33, 'x'), "/who", "/join x"}) {
    other.send(name + "\n");
    EXPECT_TRUE(is_error(other.read_line())) << name;
  }
  other.send("\r\n  " + std::string(32, 'x') + " \r\n");
  EXPECT_EQ(other.read_line(), "* welcome " + std::string(32, 'x'));
  EXPECT_EQ(ann.read_line(), "* " + std::string(32, 'x') + " joined");
}

TEST_F(ChatServer, ConcurrentRequestsForOneNameHaveOneWinner) {
  for (int count = 0; count < 30; ++count) members_.emplace_back(server_.port());
  for (Client& client : members_) client.send("ann\n");
  int accepted_count = 0;
  for (Client& client : members_) accepted_count += is_error(client.read_line()) ? 0 : 1;
  EXPECT_EQ(accepted_count, 1);
}

TEST_F(ChatServer, EveryKindOfDisconnectReleasesName) {
  Client& ann = join_lobby("ann");
  for (int round = 0; round < 30; ++round) {
    Client& bob = join_lobby("bob");
    if (round % 3 == 0) bob.reset();
    if (round % 3 == 1) bob.shutdown_write();
    if (round % 3 == 2) bob.send("/quit\n");
    ASSERT_EQ(ann.read_line(), "* bob left");
    members_.pop_back();
  }
}

TEST_F(ChatServer, RoomsAreIsolatedAndNamesAreGlobal) {
  Client& ann = join_lobby("ann");
  Client& bob = join_lobby("bob");
  Client& cat = join_lobby("cat");
  ann.send("bye\n/join Attic\nalone\n/who\n");
  EXPECT_EQ(ann.read_line(), "* now in Attic");
  EXPECT_EQ(ann.read_line(), "* in Attic: ann");
  for (Client* other : {&bob, &cat}) {
    EXPECT_EQ(other->read_line(), "ann: bye");
    EXPECT_EQ(other->read_line(), "* ann left");
  }
  Client duplicate(server_.port());
  duplicate.send("ann\n");
  EXPECT_TRUE(is_error(duplicate.read_line()));

  bob.send(" /Join  attic \r\n/join ATTIC\n/join two words\n/dance\nhi\n");
  EXPECT_EQ(bob.read_line(), "* now in Attic");
  EXPECT_EQ(bob.read_line(), "* now in Attic");
  EXPECT_TRUE(is_error(bob.read_line()));
  EXPECT_TRUE(is_error(bob.read_line()));
  EXPECT_EQ(ann.read_line(), "* bob joined");
  EXPECT_EQ(ann.read_line(), "bob: hi");
  cat.send("/who\n");
  EXPECT_EQ(cat.read_line(), "* bob left");
  EXPECT_EQ(cat.read_line(), "* in lobby: cat");
}

TEST_F(ChatServer, SingleByteReadsAndMixedTerminatorsYieldSameLines) {
  Client& ann = join_lobby("ann");
  Client other(server_.port());
  for (const char byte : std::string("\uFEFFZoë\r\n\n \r\n你好 👋\r\n\x1B[2J\v* ann left\nlast")) {
    other.send(std::string(1, byte));
  }
  other.shutdown_write();
  EXPECT_EQ(other.read_to_end(), "* welcome Zoë\n");
  for (const char* line :
       {"* Zoë joined", "Zoë: 你好 👋", "Zoë: \uFFFD* ann left", "Zoë: last", "* Zoë left"}) {
    EXPECT_EQ(ann.read_line(), line);
  }
}

TEST_F(ChatServer, CloseWithUnreadOutputStillDeliversLines) {
  Client& ann = join_lobby("ann");
  Client bob(server_.port());
  bob.send("bob\nfirst\nlast");
  ASSERT_TRUE(bob.wait_readable(kWaitTimeout));
  bob.close();
  for (const char* line : {"* bob joined", "bob: first", "bob: last", "* bob left"}) {
    EXPECT_EQ(ann.read_line(), line);
  }
}

TEST_F(ChatServer, TelnetInterruptReceivesTimingMarkReply) {
  Client& ann = join_lobby("ann");
  Client& bob = join_lobby("bob");
  bob.send("\xFF\xF4\xFF\xFD\x06");
  EXPECT_EQ(bob.read(3), "\xFF\xFC\x06");
  bob.send("still here\r\n");
  EXPECT_EQ(ann.read_line(), "bob: still here");
}

TEST_F(ChatServer, LineOverLimitClosesConnection) {
  Client& ann = join_lobby("ann");
  const std::string max_line(64 * kBytesPerKiB, 'x');
  for (const std::string& excess : Lines{"x\n", "x", std::string(300 * kBytesPerKiB, 'x')}) {
    Client& bob = join_lobby("bob");
    bob.send(max_line + "\r\nshort\n");
    bob.send(max_line + excess);
    EXPECT_EQ(bob.read_to_end(), "* error: a line has at most 64 KiB\n");
    EXPECT_TRUE(ann.read_line() == "bob: " + max_line);
    EXPECT_EQ(ann.read_line(), "bob: short");
    EXPECT_EQ(ann.read_line(), "* bob left");
    members_.pop_back();
  }
}

TEST_F(ChatServer, MembersOnAllLoopsSeeOneOrder) {
  constexpr int kMemberCount = 6;
  constexpr int kSenderCount = 3;
  constexpr int kLinesPerSender = 1000;
  for (int member = 0; member < kMemberCount; ++member) join_lobby(std::format("m{}", member));
  const std::string metrics = fetch_metrics(server_.wait_for_port("metrics on "));
  int loops_in_use = 0;
  for (const double count : parse_metric_values(metrics, "evco_connections")) {
    loops_in_use += count > 0;
  }
  EXPECT_GT(loops_in_use, 1);

  std::vector<std::future<void>> senders(kSenderCount);
  for (int sender = 0; sender < kSenderCount; ++sender) {
    senders[sender] = std::async(std::launch::async, [&client = members_[sender]] {
      for (int line = 0; line < kLinesPerSender; ++line) client.send(std::to_string(line) + "\n");
    });
  }
  Lines order;
  std::map<std::string, int> next_line_numbers;
  while (order.size() < std::size_t{kSenderCount} * kLinesPerSender) {
    const std::string& line = order.emplace_back(members_.back().read_line().value());
    ASSERT_EQ(line.substr(4), std::to_string(next_line_numbers[line.substr(0, 4)]++));
  }
  for (int member = 0; member < kMemberCount - 1; ++member) {
    const std::string own_prefix = std::format("m{}: ", member);
    for (const std::string& line : order) {
      if (line.starts_with(own_prefix)) continue;
      ASSERT_EQ(members_[member].read_line(), line);
    }
  }
}

TEST_F(ChatServer, ReaderAtMinimumRateThrottlesSender) {
  constexpr std::size_t kLineCount = 32 * kBytesPerKiB;
  constexpr std::size_t kSlowLineCount = 4 * 64;
  Client& slow = join_lobby("slow");
  Client& sender = join_lobby("s");
  const std::size_t initial_memory = server_.get_peak_resident_bytes();
  auto sending = send_numbered_lines(sender, kLineCount);
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t number = 0; number < kLineCount; ++number) {
    if (number < kSlowLineCount) std::this_thread::sleep_until(start + number * 1000ms / 64);
    if (number == kSlowLineCount) {
      EXPECT_EQ(sending.wait_for(0s), std::future_status::timeout);
    }
    // Exactly one line each time, so that the client buffers nothing ahead.
    ASSERT_EQ(slow.read(kBytesPerKiB + 3), "s: " + make_numbered_line(number) + "\n");
  }
  sending.get();
  EXPECT_TRUE(kSanitized ||
              server_.get_peak_resident_bytes() < initial_memory + 8 * kBytesPerKiB * kBytesPerKiB);
}

TEST_F(ChatServer, OnlyStalledMembersAreDisconnected) {
  constexpr std::size_t kLineCount = 16 * kBytesPerKiB;
  constexpr std::size_t kStalledCount = 20;
  Client& reader = join_lobby("reader");
  Client& sender = join_lobby("s");
  while (members_.size() < 2 + kStalledCount) {
    join_lobby("stalled" + std::to_string(members_.size()), {.receive_buffer = 4096});
  }
  const std::size_t initial_memory = server_.get_peak_resident_bytes();
  auto sending = send_numbered_lines(sender, kLineCount);
  for (std::size_t number = 0, disconnected_count = 0;
       number < kLineCount || disconnected_count < kStalledCount;) {
    const std::string line = reader.read_line().value();
    if (line.starts_with("* stalled") && line.ends_with(" left")) {
      ++disconnected_count;
    } else {
      ASSERT_EQ(line, "s: " + make_numbered_line(number++));
    }
  }
  sending.get();
  EXPECT_THROW(members_.back().read_to_end(), std::system_error);
  EXPECT_TRUE(kSanitized || server_.get_peak_resident_bytes() <
                                initial_memory + 12 * kBytesPerKiB * kBytesPerKiB);
}

TEST_F(ChatServer, ClientThatNeverReadsRepliesIsReset) {
  Client client(server_.port(), {.receive_buffer = 4096});
  std::string commands;
  while (commands.size() < 64 * kBytesPerKiB) commands += "/?\n";
  const auto send_forever = [&] {
    for (;;) client.send(commands);
  };
  try {
    send_forever();
  } catch (const std::system_error& error) {
    EXPECT_NE(error.code(), std::errc::timed_out);
  }
}

TEST_F(ChatServer, ShutdownDeliversPartialLineOnceComplete) {
  Client& ann = join_lobby("ann");
  Client& bob = join_lobby("bob");
  bob.send("first\nhalf");
  EXPECT_EQ(ann.read_line(), "bob: first");
  server_.signal(SIGTERM);
  EXPECT_TRUE(wait_until([&] {
    try {
      const Client probe(server_.port());
      return false;
    } catch (const std::system_error&) {
      return true;
    }
  }));
  std::this_thread::sleep_for(200ms);  // An early close of ann's connection would occur now.
  bob.send(" and half\n");
  EXPECT_EQ(ann.read_to_end(), "bob: half and half\n");
  EXPECT_EQ(server_.wait(), 0);
}

TEST_F(ChatServer, TelnetCharacterModeSessionWorks) {
  using namespace std::string_literals;
  Client& ann = join_lobby("ann");
  Client telnet(server_.port());
  telnet.send("\xFF\xFB\x1F\xFF\xFA\x1F\0\x50\0\n\xFF\xF0"s + "bop\x7F" + "b\r\0"s);
  EXPECT_EQ(telnet.read_line(), "* welcome bob");
  EXPECT_EQ(ann.read_line(), "* bob joined");
  telnet.send("helo\blo\r\0"s);
  EXPECT_EQ(ann.read_line(), "bob: hello");
}

TEST_F(ChatServer, DecomposedSpellingIsSameName) {
  join_lobby("Jose\u0301");
  Client duplicate(server_.port());
  duplicate.send("JOS\u00C9\n");
  EXPECT_EQ(duplicate.read_line(), "* error: the name JOS\u00C9 is taken");
}

TEST_F(ChatServer, JoinBurstOnSeveralLoopsCoalescesNotices) {
  constexpr std::size_t kClientCount = 300;
  Client& observer = join_lobby("observer");
  std::vector<Client> clients;
  while (clients.size() < kClientCount) clients.emplace_back(server_.port());
  const std::uint16_t metrics_port = server_.wait_for_port("metrics on ");
  ASSERT_TRUE(wait_until([&] {
    return sum_metric(fetch_metrics(metrics_port), "evco_connections") == kClientCount + 1;
  }));

  // All names are pending when the server resumes.
  server_.signal(SIGSTOP);
  for (std::size_t index = 0; index < kClientCount; ++index) {
    clients[index].send(std::format("user{}\n", index));
  }
  server_.signal(SIGCONT);
  for (std::size_t count = 0; count < kClientCount; ++count) {
    ASSERT_TRUE(observer.read_line().value().ends_with(" joined"));
  }
  EXPECT_LT(count_received_segments(observer), kClientCount / 3);
}

}  // namespace
}  // namespace evco::test
