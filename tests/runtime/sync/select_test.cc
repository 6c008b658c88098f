#include <evco/runtime/control/interval.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/control/when_any.h>
#include <evco/runtime/sync/broadcast.h>
#include <evco/runtime/sync/channel.h>
#include <evco/runtime/sync/event.h>
#include <evco/runtime/sync/mutex.h>
#include <evco/runtime/sync/oneshot.h>
#include <evco/runtime/sync/select.h>
#include <evco/runtime/task/generator.h>
#include <evco/tests/runtime/helpers.h>

#include <array>
#include <memory>

namespace evco::test {
namespace {

using SendOperation = decltype(std::declval<Channel<int>>().send(1));
static_assert(Selectable<SendOperation> && Selectable<JoinHandle<int>&>);
static_assert(!Selectable<Task<int>>);
static_assert(!Selectable<decltype(std::declval<Generator<int>&>().next())>);
static_assert(!Selectable<decltype(with_timeout(1s, std::declval<SendOperation>()))>);

Channel<int> make_full_channel(int value_count) {
  const Channel<int> channel(value_count);
  for (int value = 0; value < value_count; ++value) EXPECT_TRUE(channel.try_send(value));
  return channel;
}

EVCO_TEST(Select, ReadyOperationsWinInRotation) {
  const Channel<int> first = make_full_channel(1'000);
  const Channel<int> empty(1);
  const Channel<int> sink(1'000);
  Mutex mutex;
  std::size_t previous_index = SIZE_MAX;
  for (int round = 0; round < 900; ++round) {
    const auto result =
        co_await select(first.receive(), sink.send(round), empty.receive(), mutex.lock());
    constexpr std::array<std::size_t, 4> kNextIndices{1, 3, 3, 0};
    if (round != 0) {
      CO_ASSERT_EQ(result.index(), kNextIndices.at(previous_index));
    }
    previous_index = result.index();
  }
  EXPECT_EQ(first.size(), 700);
  EXPECT_EQ(sink.size(), 300);
}

EVCO_TEST(Select, InterleavedSelectsStarveNoChannel) {
  for (const std::size_t task_count : {2, 40}) {
    const auto receive_both = []() -> Task<> {
      const Channel<int> first = make_full_channel(100);
      const Channel<int> second = make_full_channel(100);
      for (int round = 0; round < 100; ++round) {
        co_await select(first.receive(), second.receive());
        co_await yield();
      }
      EXPECT_NEAR(first.size(), 50, 25);
    };
    std::vector<Task<>> tasks(task_count);
    for (Task<>& task : tasks) task = receive_both();
    co_await when_all(std::move(tasks));
  }
}

EVCO_TEST(Select, ReadyChannelStarvesNeitherExpiredSleepNorBroadcast) {
  const Channel<int> channel = make_full_channel(30);
  const Broadcast<int> broadcast(30);
  auto receiver = broadcast.subscribe();
  for (int value = 0; value < 30; ++value) broadcast.send(value);
  std::array<int, 3> win_counts{};
  for (int round = 0; round < 30; ++round) {
    const auto result =
        co_await select(channel.receive(), receiver.receive(), sleep_until(Clock::now()));
    if (result.index() == 1) {
      EXPECT_EQ(std::get<1>(result), win_counts[1]);
    }
    ++win_counts[result.index()];
  }
  EXPECT_EQ(win_counts, (std::array{10, 10, 10}));
}

EVCO_TEST(Select, ReadyChannelDoesNotStarveLateTick) {
  const Channel<int> channel = make_full_channel(30);
  Interval interval(1s);
  for (int round = 0; round < 3; ++round) {
    co_await sleep_for(1s);
    int tick_count = 0;
    for (int count = 0; count < 4; ++count) {
      if ((co_await select(channel.receive(), interval.tick())).index() == 1) ++tick_count;
    }
    EXPECT_EQ(tick_count, 1);
  }
}

EVCO_TEST(WhenAny, ReadyChannelDoesNotStarveLateTick) {
  const Channel<int> channel = make_full_channel(2);
  Interval interval(1s);
  EXPECT_FALSE(std::get<0>(co_await when_any(interval.tick(), channel.receive())));
  co_await sleep_for(1s);
  const auto [tick, value] = co_await when_any(interval.tick(), channel.receive());
  EXPECT_TRUE(tick);
  EXPECT_EQ(value, std::optional(1));
}

EVCO_TEST(Select, SimultaneousCompletionsLeaveAllButOneUnconsumed) {
  const Channel<int> channel(1);
  const Channel<int> rendezvous(0);
  Semaphore semaphore(0);
  auto reply = oneshot<int>();
  JoinHandle<int> task = spawn(value_after(1s, 4));
  Loop::current()->call_after(1s, [&] {
    semaphore.release();
    reply.sender.send(3);
    EXPECT_TRUE(channel.try_send(1));
    EXPECT_FALSE(rendezvous.try_receive());
  });
  const auto result = co_await select(semaphore.acquire(), reply.receiver, task, channel.receive(),
                                      rendezvous.send(2));
  CO_ASSERT_EQ(result.index(), 3);
  EXPECT_EQ(std::get<3>(result), 1);
  EXPECT_EQ(semaphore.available(), 1);
  EXPECT_EQ(co_await reply.receiver, 3);
  EXPECT_EQ(co_await task, 4);
}

EVCO_TEST(Select, EachKindOfWaitWinsWhenItCompletesFirst) {
  Event event;
  Interval interval(3s);
  JoinHandle<int> task = spawn(value_after(2s, 5));
  get_loop(1).call_after(1s, [&event] { event.set(); });
  EXPECT_EQ((co_await select(event.wait(), task, interval.tick())).index(), 0);
  EXPECT_EQ(std::get<0>(co_await select(task, interval.tick())), 5);
  EXPECT_EQ((co_await select(sleep_for(2s), interval.tick())).index(), 1);
  EXPECT_EQ((co_await select(sleep_for(2s), interval.tick())).index(), 0);
}

EVCO_TEST(Select, LosingOrCancelledSendRestoresSourceVariable) {
  const Channel<std::unique_ptr<int>> channel(0);
  auto value = std::make_unique<int>(1);
  // NOLINTBEGIN(bugprone-use-after-move): the test checks that the value is restored.
  EXPECT_EQ((co_await select(channel.send(std::move(value)), sleep_for(1s))).index(), 1);
  EXPECT_NE(value, nullptr);
  EXPECT_FALSE(
      co_await try_with_timeout(1s, select(channel.send(std::move(value)), sleep_for(2s))));
  EXPECT_NE(value, nullptr);
  // NOLINTEND(bugprone-use-after-move)
}

EVCO_TEST(Select, SendAndReceiveOnOneRendezvousChannelPairOnlyWithAnotherSelect) {
  const Channel<int> channel(0);
  EXPECT_EQ((co_await select(channel.send(1), channel.receive(), sleep_for(1s))).index(), 2);
  const auto [first, second] =
      co_await when_all(select(channel.send(1), channel.receive()),
                        run_on(get_loop(1), select(channel.send(2), channel.receive())));
  EXPECT_EQ(first.index() + second.index(), 1);
}

EVCO_TEST(Select, FailureIsThrownOnlyForSelectedOperation) {
  const Channel<int> channel(0);
  JoinHandle<int> task = spawn(fail_after(1s, "task"));
  EXPECT_EQ(co_await describe_outcome(select(channel.receive(), task)), "task");
  JoinHandle<> cancelled_task = spawn(sleep_forever());
  cancelled_task.cancel();
  EXPECT_EQ(co_await describe_outcome(select(channel.receive(), cancelled_task)), "cancelled");

  const Channel<int> other(0);
  Loop::current()->call_after(1s, [&] {
    EXPECT_TRUE(other.try_send(1));
    channel.close();
  });
  EXPECT_EQ((co_await select(channel.send(1), other.receive())).index(), 1);
  EXPECT_EQ((co_await as_result(select(channel.send(1), other.receive()))).error(), Errc::closed);
  EXPECT_EQ(std::get<0>(co_await select(channel.receive(), other.receive())), std::nullopt);
}

EVCO_TEST(Select, CancelledTaskTakesNoReadyValue) {
  const Channel<int> channel = make_full_channel(2);
  JoinHandle<std::string> task =
      spawn(describe_outcome(select(channel.receive(), channel.receive())));
  task.cancel();
  EXPECT_EQ(co_await task, "cancelled");
  EXPECT_EQ(channel.size(), 2);
}

EVCO_TEST(Select, UndeliveredResultIsRestored) {
  const Channel<int> channel = make_full_channel(2);
  EXPECT_FALSE(co_await try_with_timeout(
      1s, when_all(select(channel.receive(), sleep_for(2s)), sleep_forever())));
  EXPECT_EQ(co_await channel.receive_many(), (std::vector{0, 1}));
}

}  // namespace
}  // namespace evco::test
