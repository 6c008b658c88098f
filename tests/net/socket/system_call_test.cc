// How many system calls the hot paths make, and what happens when those calls fail.

#include <evco/net/client/connect.h>
#include <evco/net/server/server.h>
#include <evco/runtime/control/sleep.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/control/when_any.h>
#include <evco/runtime/schedule.h>
#include <evco/runtime/testing/gtest.h>
#include <evco/tests/net/socket/system_calls.h>
#include <evco/tests/net/support.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>
#include <stdexcept>
#include <vector>

namespace evco::test {
namespace {

using namespace std::literals;

Task<> echo(Stream client) {
  while (const auto bytes = co_await client.read_some()) co_await client.write(*bytes);
}

Task<> echo_lines(Stream client) {
  while (co_await client.next_request()) {
    const auto line = co_await client.read_line();
    co_await client.write(*line, "\n");
  }
}

Task<> echo_with_deadlines(Stream client) {
  while (const auto bytes = co_await with_timeout(1h, client.read_some())) {
    co_await with_timeout(1h, client.write(*bytes));
  }
}

void exchange(const Descriptor& client, std::string_view message) {
  ASSERT_EQ(write(client.get(), message.data(), message.size()), std::ssize(message));
  std::string reply(message.size(), '\0');
  ASSERT_EQ(recv(client.get(), reply.data(), reply.size(), MSG_WAITALL), std::ssize(reply));
  ASSERT_EQ(reply, message);
}

/// Checks that in the steady state each echo of `message` is a poll, a receive and a send.
void expect_minimal_syscalls(Task<> (*handler)(Stream), std::string_view message,
                             ServerOptions options = {}) {
  constexpr std::uint64_t kEchoCount = 100;
  const SyscallCounts initial_counts = get_syscall_counts();
  Runtime runtime({.threads = 1});
  Server server(Listener::bind("127.0.0.1:0"), handler, std::move(options));
  runtime.spawn(server.run());
  const Descriptor client = connect_blocking(server.local_address());
  for (int warm_up = 0; warm_up < 10; ++warm_up) exchange(client, message);

  const SyscallCounts before = get_syscall_counts();
  for (std::uint64_t count = 0; count < kEchoCount; ++count) exchange(client, message);
  const SyscallCounts after = get_syscall_counts();
  EXPECT_EQ(after.receives - before.receives, kEchoCount);
  EXPECT_EQ(after.sends - before.sends, kEchoCount);
  // The client has its reply before or after the loop begins its next poll.
  EXPECT_NEAR(after.polls - before.polls, kEchoCount, 1);
  EXPECT_EQ(after.others, before.others);
  EXPECT_EQ(after.allocations, before.allocations);
  // Those two do count.
  EXPECT_GT(before.others, initial_counts.others);
  EXPECT_EQ(before.allocations > initial_counts.allocations, can_count_allocations());
}

TEST(SystemCalls, EchoUsesOneReceiveOneSendAndNoAllocation) {
  expect_minimal_syscalls(echo, get_test_payload(64));
  expect_minimal_syscalls(echo, get_test_payload(16 * kKiB));
}

TEST(SystemCalls, SixteenPipelinedLinesUseOneSend) {
  std::string lines;
  for (int number = 0; number < 16; ++number) lines += "line " + std::to_string(number) + "\n";
  expect_minimal_syscalls(echo_lines, lines);
  expect_minimal_syscalls(echo_lines, lines, {.rebalance = true});
}

TEST(SystemCalls, UnexpiredTimeoutAddsNoSystemCall) {
  expect_minimal_syscalls(echo_with_deadlines, get_test_payload(64));
  expect_minimal_syscalls(echo, get_test_payload(64), {.read_timeout = 1h, .idle_timeout = 1h});
}

EVCO_TEST(SystemCalls, HeaderWithLargeBodyOrSmallFileUsesOneSend) {
  auto [local, remote] = co_await connect_pair(make_unique_unix_address());
  const Descriptor file = create_temporary_file("contents");
  const std::uint64_t before = get_syscall_counts().sends;
  co_await local.write("header");
  co_await local.write(get_test_payload(32 * kKiB));
  EXPECT_EQ(get_syscall_counts().sends - before, 1U);
  co_await local.write("header");
  co_await local.send_file(file.get());
  co_await local.flush();
  EXPECT_EQ(get_syscall_counts().sends - before, 2U);
}

EVCO_REAL_TIME_TEST(SystemCalls, MoveToRemovesDescriptorFromSourceEpollSet) {
  auto [local, remote] = co_await connect_pair(make_unique_unix_address());
  EXPECT_FALSE(co_await try_with_timeout(1ms, remote.read_some()));
  co_await remote.move_to(get_loop(1));
  const std::uint64_t before = get_syscall_counts().others;
  CO_ASSERT_EQ(write(local.native_handle(), "x", 1), 1);
  co_await run_on(get_loop(0), sleep_for(2ms));
  EXPECT_EQ(get_syscall_counts().others, before);
}

// Accepting.

Task<> expect_echo(Stream& client) {
  co_await client.write("hello");
  co_await expect_bytes(client, "hello");
}

/// Runs `body` on virtual time beside an echo server, and returns the reported errors.
std::vector<std::string> run_with_echo_server(const std::function<Task<>(Server&)>& body) {
  std::vector<std::string> reports;
  testing::TestRuntime runtime(
      {.on_error = [&](auto error) { reports.push_back(describe_exception(error)); }});
  Server server(Listener::bind(make_unique_unix_address()), echo);
  runtime.block_on(when_any(server.run(), body(server)));
  return reports;
}

TEST(Accept, TransientErrorIsRetriedWithoutReport) {
  const auto reports = run_with_echo_server([](Server& server) -> Task<> {
    const Clock::time_point start = Clock::now();
    for (const int error : std::array{ECONNABORTED, EPROTO, EHOSTUNREACH, ENETDOWN, EINTR}) {
      inject_accept_errors(error, 3);
      Stream client = co_await connect(server.local_address());
      co_await expect_echo(client);
    }
    EXPECT_EQ(Clock::now(), start);
  });
  EXPECT_TRUE(reports.empty());
}

TEST(Accept, TryAcceptSkipsAbortedConnections) {
  Listener listener = Listener::bind(make_unique_unix_address());
  const Descriptor client = connect_blocking(listener.local_address());
  inject_accept_errors(ECONNABORTED, 2);
  EXPECT_TRUE(listener.try_accept());
}

/// Checks a server's behavior between `begin_shortage` and `end_shortage`.
void expect_pause(const std::function<void()>& start_exhaustion,
                  const std::function<void()>& end_exhaustion, const std::string& cause) {
  const auto reports = run_with_echo_server([&](Server& server) -> Task<> {
    Stream old = co_await connect(server.local_address());
    co_await expect_echo(old);
    Stream waiting = Stream::from_descriptor(connect_blocking(server.local_address()));
    start_exhaustion();
    const std::uint64_t before = get_syscall_counts().accepts;
    co_await sleep_for(1s);
    co_await expect_echo(old);
    EXPECT_NEAR(get_syscall_counts().accepts - before, 50, 1);
    EXPECT_EQ(server.connections(), 1U);
    end_exhaustion();
    co_await expect_echo(waiting);
  });
  ASSERT_EQ(reports.size(), 1U);
  EXPECT_TRUE(reports[0].ends_with("is paused: " + cause)) << reports[0];
}

TEST(Accept, ResourceErrorPausesAndIsReportedOnce) {
  for (const int error : {EMFILE, ENFILE, ENOBUFS, ENOMEM, EPERM}) {
    expect_pause([error] { inject_accept_errors(error, 1000); }, [] { inject_accept_errors(0, 0); },
                 std::system_category().message(error));
  }
}

TEST(Accept, DescriptorLimitPausesAndIsReportedOnce) {
  if (!can_count_allocations()) GTEST_SKIP() << "the sanitizers need descriptors of their own";
  rlimit original_limit{};
  getrlimit(RLIMIT_NOFILE, &original_limit);
  const rlimit none{.rlim_cur = 0, .rlim_max = original_limit.rlim_max};
  expect_pause([&] { setrlimit(RLIMIT_NOFILE, &none); },
               [&] { setrlimit(RLIMIT_NOFILE, &original_limit); }, "Too many open files");
}

// Faults.

constexpr std::size_t kUploadBytes = 300 * kKiB;

/// Sends the payload with every kind of write.
Task<> upload(Stream& stream, int file, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  for (std::size_t index = 0; index < kUploadBytes;) {
    const std::size_t size = std::min(kUploadBytes - index, 1 + random() % (2 << random() % 17));
    const std::string_view piece = get_test_payload(size, index);
    const std::uint64_t workload = random() % 5;
    if (workload == 0) co_await stream.write(piece);
    if (workload == 1) co_await stream.write(piece.substr(0, size / 3), piece.substr(size / 3));
    if (workload == 2) co_await stream.send_file(file, index, size);
    if (workload == 3 && !stream.try_write(piece)) continue;
    if (workload == 4) {
      // A remainder within the limit makes a timed-out write succeed.
      stream.set_output_limit(kUploadBytes);
      const bool is_written = co_await try_with_timeout(0s, stream.write(piece));
      stream.set_output_limit(Stream::kDefaultOutputLimit);
      if (!is_written) continue;
    }
    index += size;
  }
  co_await stream.shutdown_write();
}

/// Checks each byte as it arrives, and that a clean end comes only after the last.
Task<> download(Stream& stream) {
  co_await expect_bytes(stream, get_test_payload(kUploadBytes));
  EXPECT_FALSE(co_await stream.read_some());
}

/// True if the echo was complete, and false if the connection failed.
Task<bool> run_client(Address address, int file, std::uint64_t seed) {
  Stream stream = co_await connect(address);
  const auto [sent, received] =
      co_await when_all(as_result(upload(stream, file, seed)), as_result(download(stream)));
  EXPECT_NE(received.error(), Errc::exception) << received.message();
  co_return sent.has_value() && received.has_value();
}

/// Returns the number of clients, out of 16, whose connection failed.
std::size_t run_echo_with_faults(FaultInjector::Kind kind, const Address& address) {
  const std::uint64_t seed = testing::choose_seed();
  SCOPED_TRACE("To repeat these faults, set EVCO_SEED=" + std::to_string(seed));
  const Descriptor file = create_temporary_file(get_test_payload(kUploadBytes));
  const FaultInjector faults(seed, kind);
  Runtime runtime({.threads = 2, .on_error = [](const std::exception_ptr& error) {
                     EXPECT_NE(describe_exception(error).find("is paused"), std::string::npos)
                         << describe_exception(error);
                   }});
  Server server(Listener::bind(address), echo);
  JoinHandle<> running = runtime.spawn(server.run());
  std::vector<Task<bool>> clients;
  while (clients.size() < 16) {
    clients.push_back(run_client(server.local_address(), file.get(), seed + clients.size()));
  }
  const std::vector<bool> complete = runtime.block_on(when_all(std::move(clients)));
  runtime.block_on(async_wait_until([&] { return server.connections() == 0; }));
  EXPECT_FALSE(running.done());
  EXPECT_GT(faults.get_injected_count(), 100U);
  const auto failed = static_cast<std::size_t>(std::count(complete.begin(), complete.end(), false));
  EXPECT_TRUE(failed == 0 || kind == FaultInjector::Kind::kWithResets);
  return failed;
}

TEST(FaultInjection, TransientErrorsPreserveData) {
  run_echo_with_faults(FaultInjector::Kind::kTransient, "127.0.0.1:0");
  run_echo_with_faults(FaultInjector::Kind::kTransient, make_unique_unix_address());
}

TEST(FaultInjection, ResetFailsItsConnectionWithoutCorruptingData) {
  std::size_t failed = 0;
  for (int round = 0; round < 10 && failed == 0; ++round) {
    failed = run_echo_with_faults(FaultInjector::Kind::kWithResets, "127.0.0.1:0");
  }
  EXPECT_GT(failed, 0U);
}

}  // namespace
}  // namespace evco::test
