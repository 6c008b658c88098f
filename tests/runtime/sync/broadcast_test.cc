#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/sync/broadcast.h>
#include <evco/runtime/sync/oneshot.h>
#include <evco/runtime/sync/watch.h>
#include <evco/tests/runtime/helpers.h>

#include <functional>
#include <thread>

namespace evco::test {
namespace {

EVCO_TEST(Broadcast, ReceiveAfterEvictionThrowsLaggedWithCount) {
  const Broadcast<int> broadcast(3);
  auto fast = broadcast.subscribe();
  auto slow = broadcast.subscribe();
  EXPECT_FALSE(co_await try_with_timeout(1s, fast.receive()));
  for (int value = 0; value < 10; ++value) {
    get_loop(1).post([&broadcast, value] { broadcast.send(value); });
    EXPECT_EQ(co_await fast.receive(), value);
  }
  broadcast.close();
  std::uint64_t missed = 0;
  try {
    co_await slow.receive();
  } catch (const Lagged& lagged) {
    missed = lagged.missed();
  }
  EXPECT_EQ(missed, 7);
  for (const int value : {7, 8, 9}) EXPECT_EQ(co_await slow.receive(), value);
  EXPECT_EQ(co_await slow.receive(), std::nullopt);
  EXPECT_THROW(broadcast.send(0), std::system_error);
}

EVCO_TEST(Watch, ChangedAfterSeveralSetsReturnsLatestValue) {
  const Watch<std::string> watch("first");
  auto receiver = watch.subscribe();
  EXPECT_EQ(receiver.get(), "first");
  EXPECT_FALSE(co_await try_with_timeout(1s, receiver.changed()));
  watch.set("second");
  watch.set("third");
  EXPECT_EQ(co_await receiver.changed(), "third");
  get_loop(1).call_after(1s, [watch] {
    watch.set("last");
    watch.close();
  });
  EXPECT_EQ(co_await receiver.changed(), "last");
  EXPECT_EQ(co_await receiver.changed(), std::nullopt);
}

EVCO_REAL_TIME_TEST(Oneshot, SendFromThreadAfterTimeoutIsDelivered) {
  auto [sender, receiver] = oneshot<int>();
  EXPECT_FALSE(co_await try_with_timeout(1ms, receiver));
  const std::function<void()> callback = [copy = sender] { copy.send(5); };
  const std::jthread thread(callback);
  EXPECT_EQ(co_await receiver, 5);
  EXPECT_EQ(get_loop_index(), 0);
  EXPECT_FALSE(sender.send(6));
}

EVCO_TEST(Oneshot, DestroyedHalfIsReportedToOtherHalf) {
  auto receiver = oneshot<int>().receiver;
  EXPECT_EQ((co_await as_result(receiver)).error(), Errc::sender_dropped);
  const auto sender = oneshot<LifetimeTracker>().sender;
  EXPECT_TRUE(sender.closed());
  EXPECT_FALSE(sender.send(LifetimeTracker()));
  auto failing = oneshot();
  failing.sender.fail(std::make_exception_ptr(std::runtime_error("library")));
  EXPECT_EQ(co_await describe_outcome(std::move(failing.receiver)), "library");
}

EVCO_TEST(Broadcast, UndeliveredReceiveDoesNotAdvanceReceiver) {
  const Broadcast<int> broadcast(2);
  const Watch<int> watch(0);
  auto broadcast_receiver = broadcast.subscribe();
  auto watch_receiver = watch.subscribe();
  auto [sender, receiver] = oneshot<int>();
  broadcast.send(1);
  watch.set(2);
  sender.send(3);
  EXPECT_FALSE(co_await try_with_timeout(
      1s,
      when_all(broadcast_receiver.receive(), watch_receiver.changed(), receiver, sleep_forever())));
  EXPECT_EQ(co_await broadcast_receiver.receive(), 1);
  EXPECT_EQ(co_await watch_receiver.changed(), 2);
  EXPECT_EQ(co_await receiver, 3);
}

}  // namespace
}  // namespace evco::test
