#include <evco/runtime/control/first_success.h>
#include <evco/runtime/control/shield.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/control/when_any.h>
#include <evco/runtime/sync/channel.h>
#include <evco/runtime/sync/oneshot.h>
#include <evco/tests/runtime/helpers.h>

#include <memory>
#include <thread>

namespace evco::test {
namespace {

EVCO_TEST(Channel, SendWaitsAtCapacityAndCloseKeepsBufferedValues) {
  for (const std::size_t capacity : {0, 1, 5, 100}) {
    const Channel<std::size_t> channel(capacity);
    std::size_t sent = 0;
    while (co_await try_with_timeout(1s, channel.send(sent))) ++sent;
    EXPECT_EQ(sent, capacity);
    EXPECT_FALSE(channel.try_send(0));
    channel.close();
    for (std::size_t value = 0; value < capacity; ++value)
      EXPECT_EQ(co_await channel.receive(), value);
    EXPECT_EQ(co_await channel.receive(), std::nullopt);
    EXPECT_EQ((co_await as_result(channel.send(0))).error(), Errc::closed);
  }
}

EVCO_TEST(Channel, FailedSendRestoresSourceVariable) {
  const Channel<std::unique_ptr<int>> channel(0);
  auto value = std::make_unique<int>(1);
  // NOLINTBEGIN(bugprone-use-after-move): the test checks that the value is restored.
  EXPECT_FALSE(channel.try_send(std::move(value)));
  EXPECT_FALSE(co_await try_with_timeout(1s, channel.send(std::move(value))));
  EXPECT_FALSE(co_await as_result(
      with_timeout(1s, shield(with_timeout(2s, channel.send(std::move(value)))))));
  co_await when_any(when_all(channel.send(std::move(value))), yield());
  Loop::current()->call_after(1s, [channel] { channel.close(); });
  EXPECT_EQ((co_await as_result(channel.send(std::move(value)))).error(), Errc::closed);
  EXPECT_NE(value, nullptr);
  // NOLINTEND(bugprone-use-after-move)
}

EVCO_TEST(Channel, SpawnedOperationOwnsValueAndChannel) {
  const Channel<LifetimeTracker> channel(0);
  spawn([channel] { return with_timeout(1h, channel.send(LifetimeTracker(4))); });
  EXPECT_EQ((co_await channel.receive())->value(), 4);

  JoinHandle<> send = spawn(Channel<LifetimeTracker>(1).send(LifetimeTracker()));
  JoinHandle<std::optional<std::optional<int>>> receive =
      spawn(try_with_timeout(1s, Channel<int>(1).receive()));
  co_await send;
  EXPECT_FALSE(co_await receive);
  EXPECT_EQ(LifetimeTracker::live, 0);
}

EVCO_REAL_TIME_TEST(Channel, DestructionAfterLastReceiveWaitsForSender) {
  for (int round = 0; round < 2'000; ++round) {
    const Channel<int> done(8);
    co_await done.send(0);
    co_await done.receive();
    get_loop(1).post([&done] { EXPECT_TRUE(done.try_send(1)); });
    while (!done.try_receive()) co_await yield();
  }
}

EVCO_TEST(Channel, WaitersCompleteInFifoOrderOrOnClose) {
  const Channel<int> channel(1);
  for (int value = 0; value < 5; ++value) spawn(channel.send(value));
  co_await yield();
  EXPECT_EQ(co_await channel.receive(), 0);
  EXPECT_FALSE(channel.try_send(9));
  EXPECT_EQ(co_await channel.receive_many(3), (std::vector{1, 2, 3}));
  EXPECT_EQ(co_await channel.receive_many(), std::vector{4});

  const auto produce = [&]() -> Task<> {
    co_await channel.send(1);
    co_await channel.send(2);
    channel.close();
  };
  const auto [first, second, third, produced] =
      co_await when_all(channel.receive(), channel.receive(), channel.receive(), produce());
  EXPECT_EQ(first, 1);
  EXPECT_EQ(second, 2);
  EXPECT_EQ(third, std::nullopt);
}

EVCO_TEST(Channel, DestructorDestroysBufferedValues) {
  {
    const Channel<LifetimeTracker> channel(100);
    for (int count = 0; count < 50; ++count) co_await channel.send(LifetimeTracker());
    co_await channel.receive();
    EXPECT_EQ(LifetimeTracker::live, 49);
  }
  EXPECT_EQ(LifetimeTracker::live, 0);
}

// Consecutive operations bias the channel's locks to one loop, and the other threads revoke that.
TEST(Channel, SendFromLoopsAndThreadsPreservesPerSenderOrder) {
  constexpr int kValueCount = 30'000;
  constexpr int kSenderCount = 3;
  for (const std::size_t capacity : {1, 1'024}) {
    Runtime runtime({.threads = 2});
    const Channel<std::pair<int, int>> channel(capacity);
    const auto send = [channel](int sender) -> Task<> {
      for (int value = 0; value < kValueCount; ++value) co_await channel.send({sender, value});
    };
    runtime.loop(0).spawn(send, 0);
    runtime.loop(1).spawn(send, 1);
    const std::jthread thread([channel] {
      for (int value = 0; value < kValueCount; ++value) channel.blocking_send({2, value});
    });
    std::vector<int> next_values(kSenderCount);
    const auto check_order = [&next_values](std::pair<int, int> value) {
      next_values[value.first] += next_values[value.first] == value.second ? 1 : 0;
    };
    constexpr int kBatchSize = 3'000;
    for (int batch = 0; batch < kSenderCount * kValueCount / kBatchSize; ++batch) {
      check_order(channel.blocking_receive().value());
      runtime.block_on([&]() -> Task<> {
        for (int value = 1; value < kBatchSize; ++value)
          check_order((co_await channel.receive()).value());
      });
    }
    EXPECT_EQ(next_values, std::vector(kSenderCount, kValueCount));
  }
}

TEST(BiasedLock, RevocationWaitsForBiasOwnerToUnlock) {
  Runtime runtime({.threads = 1});
  for (int round = 0; round < 20; ++round) {
    detail::BiasedLock lock;
    std::atomic<bool> entered = false;
    int guarded = 0;
    JoinHandle<bool> biased = runtime.spawn([&] {
      const detail::Scheduler& scheduler = *detail::Scheduler::current();
      for (int count = 0; count < 1'000; ++count)
        const detail::BiasedLock::Guard guard(lock, &scheduler);
      const detail::BiasedLock::Guard guard(lock, &scheduler);
      entered = true;
      std::this_thread::sleep_for(1ms);
      return ++guarded == 1;
    });
    while (!entered) std::this_thread::yield();
    {
      const detail::BiasedLock::Guard guard(lock, nullptr);
      EXPECT_EQ(++guarded, 2);
    }
    EXPECT_TRUE(runtime.block_on(std::move(biased)));
  }
}

EVCO_TEST(Channel, BlockingReceiveOnLoopThrowsLogicError) {
  EXPECT_THROW(Channel<int>(1).blocking_receive(), std::logic_error);
  co_return;
}

/// A copy-only value whose copy constructor throws on request.
struct ThrowingValue {
  explicit ThrowingValue(int initial) : number(initial) {}
  ThrowingValue(const ThrowingValue& other) : number(other.number) {
    if (number == failing_number) throw std::runtime_error("copy failed");
  }
  ThrowingValue& operator=(const ThrowingValue&) = default;

  static inline int failing_number = -1;
  int number;
};

EVCO_TEST(Channel, ThrowingMoveAffectsOnlyThatValueAndLosesNone) {
  const Channel<ThrowingValue> channel(20);
  co_await channel.send(ThrowingValue(0));
  ThrowingValue::failing_number = 0;
  for (int number = 1; number < 20; ++number) co_await channel.send(ThrowingValue(number));
  JoinHandle<> waiting_send = spawn(channel.send(ThrowingValue(20)));
  co_await yield();
  EXPECT_THROW(co_await channel.send(ThrowingValue(0)), std::runtime_error);
  EXPECT_THROW(co_await channel.receive(), std::runtime_error);
  EXPECT_THROW(co_await channel.receive_many(), std::runtime_error);

  ThrowingValue::failing_number = 20;
  const std::vector<ThrowingValue> batch = co_await channel.receive_many();
  CO_ASSERT_EQ(batch.size(), 20);
  for (int number = 0; number < 20; ++number) EXPECT_EQ(batch[number].number, number);
  ThrowingValue::failing_number = -1;
  EXPECT_EQ((co_await channel.receive())->number, 20);
  co_await waiting_send;
}

EVCO_TEST(Channel, UndeliveredReceivesAreRestoredInOrder) {
  for (const std::size_t capacity : {0, 1, 8}) {
    const Channel<int> channel(capacity);
    for (int value = 0; value < 4; ++value) spawn(channel.send(value));
    co_await yield();
    EXPECT_FALSE(co_await try_with_timeout(
        1s, when_all(channel.receive(), channel.receive_many(), sleep_forever())));
    EXPECT_EQ(co_await first_success(channel.receive(), channel.receive()), 0);
    EXPECT_EQ(co_await channel.receive_many(), (std::vector{1, 2, 3}));
  }
}

EVCO_TEST(Channel, RestoredValueWakesWaitingReceiver) {
  const Channel<int> channel(1);
  co_await channel.send(7);
  const auto [failed, value] = co_await when_all(
      describe_outcome(when_all(channel.receive(), fail_after(1s, "sibling"))), channel.receive());
  EXPECT_EQ(failed, "sibling");
  EXPECT_EQ(value, 7);
}

EVCO_TEST(Channel, RestoreAfterCloseKeepsValueReceivable) {
  const Channel<int> channel(1);
  co_await channel.send(7);
  channel.close();
  EXPECT_FALSE(co_await try_with_timeout(1s, when_all(channel.receive(), sleep_forever())));
  EXPECT_EQ(co_await channel.receive(), 7);
  EXPECT_EQ(co_await channel.receive(), std::nullopt);
}

EVCO_TEST(MakeChannel, LastSenderDestroyedClosesAfterPendingSends) {
  auto [sender, receiver] = make_channel<int>(0);
  Sender<int> copy = sender;
  sender = {};
  EXPECT_FALSE(receiver.closed());
  spawn(copy.send(1));
  copy = {};
  EXPECT_EQ(co_await receiver.receive(), 1);
  EXPECT_EQ(co_await receiver.receive(), std::nullopt);
}

EVCO_TEST(MakeChannel, LastReceiverDestroyedFailsSendsAndDestroysValues) {
  auto [sender, receiver] = make_channel<OneshotSender<>>(1);
  auto reply = oneshot();
  co_await sender.send(std::move(reply.sender));
  JoinHandle<> waiting_send = spawn(sender.send(oneshot().sender));
  Receiver<OneshotSender<>> copy = receiver;
  receiver = {};
  EXPECT_FALSE(co_await try_with_timeout(1s, waiting_send));
  copy = {};
  EXPECT_EQ((co_await as_result(waiting_send)).error(), Errc::closed);
  EXPECT_EQ((co_await as_result(reply.receiver)).error(), Errc::sender_dropped);
  EXPECT_TRUE(sender.closed());
}

TEST(MakeChannel, OperationOnEmptyHalfThrowsLogicError) {
  EXPECT_THROW(static_cast<void>(Sender<int>().try_send(1)), std::logic_error);
  EXPECT_THROW(static_cast<void>(Receiver<int>().receive()), std::logic_error);
}

}  // namespace
}  // namespace evco::test
