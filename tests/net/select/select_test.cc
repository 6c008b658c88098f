#include <evco/net/server/listener.h>
#include <evco/net/stream/stream.h>
#include <evco/runtime/control/sleep.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/loop/io_wait.h>
#include <evco/runtime/schedule.h>
#include <evco/runtime/sync/channel.h>
#include <evco/runtime/sync/select.h>
#include <evco/runtime/testing/gtest.h>
#include <evco/tests/net/support.h>
#include <sys/eventfd.h>

#include <array>
#include <chrono>
#include <concepts>
#include <optional>
#include <string>
#include <utility>

namespace evco::test {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

static_assert(!Selectable<decltype(std::declval<Stream&>().write("text"))>);

/// Selects between an always ready channel and `make_operation()` until the latter wins.
///
/// Throws: TimedOut if it is starved.
template <std::invocable MakeOperation>
auto select_beside_ready_channel(MakeOperation make_operation) {
  using Value = detail::NonVoid<AwaitResult<decltype(make_operation())>>;
  return with_timeout(10s, [make_operation]() -> Task<Value> {
    const Channel<int> channel(1);
    channel.close();
    for (;;) {
      auto result = co_await select(channel.receive(), make_operation());
      if (result.index() == 1) co_return std::get<1>(std::move(result));
    }
  });
}

EVCO_REAL_TIME_TEST(Select, ReadyChannelDoesNotStarveAcceptOnAnyLoop) {
  Listener listener = Listener::bind("127.0.0.1:0");
  EXPECT_EQ((co_await select(listener.accept(), sleep_for(1ms))).index(), 1);
  for (const std::size_t loop_index : {0, 1}) {
    co_await schedule_on(get_loop(loop_index));
    const Descriptor client = connect_blocking(listener.local_address());
    const Stream server = co_await select_beside_ready_channel([&] { return listener.accept(); });
    EXPECT_TRUE(server);
  }
}

EVCO_REAL_TIME_TEST(Select, ReadyChannelDoesNotStarveReadOnAnyLoop) {
  auto [client, server] = co_await connect_pair();
  for (const std::size_t loop_index : {0, 1}) {
    EXPECT_EQ((co_await select(server.read_line(), sleep_for(1ms))).index(), 1);
    co_await schedule_on(get_loop(loop_index));
    JoinHandle<> writer = get_loop(0).spawn([&]() -> Task<> {
      co_await sleep_for(5ms);
      co_await client.write("line\n");
    });
    const auto line = co_await select_beside_ready_channel([&] { return server.read_line(); });
    EXPECT_EQ(std::string(line.value()), "line");
    EXPECT_EQ(Loop::current(), &get_loop(loop_index));
    co_await writer;
  }
}

EVCO_REAL_TIME_TEST(Select, ReadyChannelDoesNotStarveDescriptorWait) {
  const Descriptor counter(eventfd(0, EFD_CLOEXEC));
  EXPECT_EQ((co_await select(wait_readable(counter.get()), sleep_for(1ms))).index(), 1);
  co_await select_beside_ready_channel([&] { return wait_writable(counter.get()); });
  get_loop(1).call_after(5ms, [&counter] { EXPECT_EQ(eventfd_write(counter.get(), 1), 0); });
  co_await select_beside_ready_channel([&] { return wait_readable(counter.get()); });
  co_await run_on(get_loop(1), yield());  // The callback has returned.
  EXPECT_EQ(CO_ERROR_OF(select(wait_readable(-1), sleep_for(30s))), std::errc::bad_file_descriptor);
}

EVCO_SHUFFLED_TEST(Select, ReadsCompletingTogetherLoseNoLine) {
  constexpr int kLineCount = 50;
  auto local = Stream::pair();
  auto remote = Stream::pair();
  co_await remote.first.move_to(get_loop(1));
  co_await schedule_on(get_loop(0));
  JoinHandle<> writer = spawn([&]() -> Task<> {
    for (int index = 0; index < kLineCount; ++index) {
      co_await sleep_for(1s);
      co_await local.second.write(std::to_string(index), "\n");
      co_await remote.second.write(std::to_string(index), "\n");
    }
  });
  std::array<int, 2> line_counts{};
  for (int count = 0; count < 2 * kLineCount; ++count) {
    const auto result =
        co_await with_timeout(1h, select(local.first.read_line(), remote.first.read_line()));
    const auto& line = result.index() == 0 ? std::get<0>(result) : std::get<1>(result);
    EXPECT_EQ(std::string(line.value()), std::to_string(line_counts[result.index()]++));
  }
  co_await writer;
}

EVCO_REAL_TIME_TEST(Select, TimeoutDuringStartOnOtherLoopLosesNoLine) {
  constexpr int kLineCount = 300;
  auto [client, server] = co_await connect_pair();
  EXPECT_FALSE(co_await try_with_timeout(1ms, server.read_line()));  // Binds it to this loop.
  JoinHandle<> writer = spawn([&]() -> Task<> {
    for (int index = 0; index < kLineCount; ++index) {
      co_await client.write(std::to_string(index), "\n");
      if (index % 10 == 0) co_await sleep_for(1ms);
    }
  });
  co_await schedule_on(get_loop(1));
  const Channel<int> channel(1);
  const auto deadline = Clock::now() + 30s;
  int line_count = 0;
  for (int round = 0; line_count < kLineCount && Clock::now() < deadline; ++round) {
    const auto result =
        co_await try_with_timeout(std::chrono::microseconds(round % 50),
                                  select(server.read_line(), channel.send(1), channel.receive()));
    if (!result || result->index() != 0) continue;
    EXPECT_EQ(std::string(std::get<0>(*result).value()), std::to_string(line_count++));
  }
  EXPECT_EQ(line_count, kLineCount);
  co_await writer;
}

}  // namespace
}  // namespace evco::test
