// What closing delivers and reports.

#include <evco/net/stream/relay.h>
#include <evco/net/stream/stream.h>
#include <evco/runtime/control/sleep.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/schedule.h>
#include <evco/runtime/testing/gtest.h>
#include <evco/tests/net/support.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <functional>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace evco::test {
namespace {

using namespace std::literals;

std::vector<std::string> collect_reports(const std::function<Task<>()>& body) {
  std::vector<std::string> reports;
  testing::TestRuntime({.on_error = [&](auto error) {
    reports.push_back(describe_exception(error));
  }}).block_on(body());
  return reports;
}

Task<> throw_with_stream(Stream /*stream*/) {
  co_await yield();
  throw std::runtime_error("injected");
}

Task<std::pair<Stream, Stream>> make_pair_of_kind(bool is_tcp) {
  if (is_tcp) co_return co_await connect_pair();
  co_return Stream::pair();
}

EVCO_REAL_TIME_TEST(Unwinding, UnusedStreamEndsCleanly) {
  for (const bool is_tcp : std::array{false, true}) {
    for (const bool has_loop : std::array{false, true}) {
      auto [local, remote] = co_await make_pair_of_kind(is_tcp);
      if (has_loop) co_await local.flush();
      EXPECT_THROW(co_await throw_with_stream(std::move(local)), std::runtime_error);
      EXPECT_FALSE(co_await read_until_error(remote)) << is_tcp << has_loop;
    }
  }
}

EVCO_REAL_TIME_TEST(Unwinding, UnansweredRequestEndsWithAnError) {
  for (const bool is_tcp : std::array{false, true}) {
    for (const bool is_read : std::array{false, true}) {
      auto [local, remote] = co_await make_pair_of_kind(is_tcp);
      co_await remote.write("request");
      co_await remote.shutdown_write();
      co_await local.wait_for_disconnect();
      if (is_read) co_await local.read_some();
      EXPECT_THROW(co_await throw_with_stream(std::move(local)), std::runtime_error);
      EXPECT_TRUE(co_await read_until_error(remote)) << is_tcp << is_read;
    }
  }
}

EVCO_TEST(Unwinding, BufferedOutputIsFollowedByAnError) {
  auto [local, remote] = Stream::pair();
  const Stream::Cork cork = local.cork();
  co_await local.write("partial");
  EXPECT_THROW(co_await throw_with_stream(std::move(local)), std::runtime_error);
  co_await expect_bytes(remote, "partial");
  EXPECT_TRUE(co_await read_until_error(remote));
}

EVCO_REAL_TIME_TEST(CloseWithError, ResetConnectionWithUnacknowledgedOutputClosesImmediately) {
  auto [local, remote] = co_await connect_pair();
  local.set_options({.send_buffer = kMiB, .unsent_limit = kMiB});
  co_await local.write(get_test_payload(200 * kKiB));
  co_await local.flush();
  remote.abort();
  CO_ASSERT_EQ(CO_ERROR_OF(local.read_some()), std::errc::connection_reset);
  local.close_with_error();
  EXPECT_EQ(local.native_handle(), -1);
}

EVCO_TEST(WriteTimeout, WriteCancelledBeforeItsFirstByteLeavesTheStreamUsable) {
  for (const bool should_close : std::array{false, true}) {
    auto [local, remote] = Stream::pair(5);
    co_await local.write("12345");
    co_await local.flush();
    EXPECT_FALSE(co_await try_with_timeout(1s, local.write(get_test_payload(kMiB))));
    if (should_close) co_await local.close();
    co_await sleep_for(2min);
    if (!should_close) co_await local.shutdown_write();
    EXPECT_EQ(co_await read_all(remote), "12345");
  }
}

TEST(DiscardedOutput, CloseAfterAnUnobservedWriteTimeoutThrowsOnce) {
  const auto reports = collect_reports([]() -> Task<> {
    auto [local, remote] = Stream::pair(10);
    co_await local.write(get_test_payload(110));
    co_await sleep_for(2min);
    EXPECT_THROW(co_await local.close(), TimedOut);
    co_await local.close();
  });
  EXPECT_TRUE(reports.empty());
}

EVCO_TEST(Relay, DestinationWithEndedOutputThrowsClosed) {
  auto [client, first] = Stream::pair();
  auto [second, upstream] = Stream::pair();
  co_await second.shutdown_write();
  co_await write_and_shutdown(upstream, "reply");
  co_await client.write("request");
  EXPECT_EQ(CO_ERROR_OF(with_timeout(1h, relay(first, second))), Errc::closed);
}

TEST(DiscardedOutput, FailedDeferredSendIsReportedWithCountAndPeer) {
  const auto reports = collect_reports([]() -> Task<> {
    auto [local, remote] = Stream::pair();
    remote = {};
    co_await local.write("12345");
  });
  EXPECT_EQ(reports, std::vector{"write to an in-memory stream: discarded 5 bytes of output: "
                                 "Broken pipe"s});
}

TEST(DiscardedOutput, ThrownErrorOrAbortIsNotReported) {
  const auto reports = collect_reports([]() -> Task<> {
    auto [local, remote] = Stream::pair();
    co_await remote.write("12345");
    remote.abort();
    co_await local.write("12345");
    EXPECT_EQ(CO_ERROR_OF(local.close()), std::errc::connection_reset);
  });
  EXPECT_TRUE(reports.empty());
}

TEST(DiscardedOutput, StalledBackgroundCloseIsReportedAfterAMinuteWithNoWriteTimeout) {
  const auto reports = collect_reports([]() -> Task<> {
    auto [local, remote] = Stream::pair(10);
    local.set_write_timeout(Delay::forever());
    co_await local.write(get_test_payload(110));
    local = {};
    const Clock::time_point start = Clock::now();
    co_await remote.wait_for_disconnect();
    EXPECT_EQ(Clock::now() - start, 60s);
    EXPECT_TRUE(co_await read_until_error(remote));
  });
  ASSERT_EQ(reports.size(), 1U);
  EXPECT_TRUE(reports[0].contains("discarded 100 bytes")) << reports[0];
}

TEST(DiscardedOutput, StalledCloseAtRuntimeShutdownIsReported) {
  Stream peer;
  const auto reports = collect_reports([&]() -> Task<> {
    auto [local, remote] = Stream::pair(10);
    peer = std::move(remote);
    co_await local.write(get_test_payload(110));
  });
  ASSERT_EQ(reports.size(), 1U);
  EXPECT_TRUE(reports[0].contains("discarded 100 bytes")) << reports[0];
}

EVCO_TEST(Close, OutputInTheKernelSurvivesTheLingerTimeoutAndAbort) {
  for (const bool should_abort : std::array{false, true}) {
    auto [local, remote] = co_await connect_pair();
    local.set_options({.send_buffer = kMiB, .unsent_limit = kMiB});
    co_await local.write(get_test_payload(200 * kKiB));
    co_await local.close();
    CO_ASSERT_NE(local.native_handle(), -1);
    if (should_abort) local.abort();
    co_await sleep_for(2min);
    EXPECT_EQ(local.native_handle(), -1);
    std::string received(200 * kKiB, '\0');
    std::size_t size = 0;
    // Virtual time does not wait for the kernel, so this polls.
    for (ssize_t count = -1; count != 0 && size < received.size();) {
      count = recv(remote.native_handle(), received.data() + size, received.size() - size, 0);
      CO_ASSERT_TRUE(count >= 0 || errno == EAGAIN) << errno;
      size += std::max<ssize_t>(count, 0);
    }
    EXPECT_TRUE(received == get_test_payload(200 * kKiB));
  }
}

EVCO_REAL_TIME_TEST(TryWrite, EveryAcceptedByteRacingWithTheEndOfOutputIsDelivered) {
  for (int round = 0; round < 100; ++round) {
    auto [local, remote] = Stream::pair(kMiB);
    co_await local.flush();
    std::atomic<std::size_t> accepted_size = 0;
    std::thread writer([&] {
      while (local.try_write("x")) ++accepted_size;
    });
    while (accepted_size == 0) co_await yield();
    if (round % 2 == 0) co_await local.shutdown_write();
    if (round % 2 == 1) co_await local.close();
    writer.join();
    CO_ASSERT_EQ((co_await read_all(remote)).size(), accepted_size);
  }
}

TEST(TryWrite, StoppedRuntimeReturnsFalse) {
  std::pair<Stream, Stream> streams = Stream::pair();
  Runtime({.threads = 1}).block_on(streams.first.flush());
  EXPECT_FALSE(streams.first.try_write("x"));
}

}  // namespace
}  // namespace evco::test
