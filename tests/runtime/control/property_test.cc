// Random trees of groups, timeouts, hops, channels and locks, cancelled at random points.
// EVCO_SEED sets the first seed, and EVCO_PROPERTY_SECONDS a time to run for instead of a count.

#include <evco/runtime/control/shield.h>
#include <evco/runtime/control/task_group.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/control/when_any.h>
#include <evco/runtime/control/with_cleanup.h>
#include <evco/runtime/sync/channel.h>
#include <evco/runtime/sync/mutex.h>
#include <evco/tests/runtime/helpers.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <random>

namespace evco::test {
namespace {

using Random = std::minstd_rand;

/// The failure that a tree throws on purpose.
struct InjectedError : std::exception {};

/// What the nodes of one tree share.
struct SharedTestState {
  explicit SharedTestState(std::size_t capacity) : channel(capacity) {}

  void record(std::vector<int>& list, int value) {
    const std::lock_guard guard(lists_mutex);
    list.push_back(value);
  }

  Channel<LifetimeTracker> channel;
  Mutex mutex;
  std::atomic<int> lock_holder_count = 0;
  std::atomic<int> next_value = 0;
  std::mutex lists_mutex;
  std::vector<int> sent;
  std::vector<int> received;
};

Delay choose_delay(Random& random) { return (random() % 4) * 30us; }
Loop& choose_loop(Random& random) { return get_loop(random() % Loop::current()->runtime().size()); }

Task<> run_node(SharedTestState& state, Random random, int depth);

Task<> make_child(SharedTestState& state, Random& random, int depth) {
  return run_node(state, Random(random() ^ 0x5bd1e995), depth - 1);
}

std::vector<Task<>> make_children(SharedTestState& state, Random& random, int depth) {
  std::vector<Task<>> children(1 + random() % 3);
  for (Task<>& child : children) child = make_child(state, random, depth);
  return children;
}

Task<> send_one(SharedTestState& state, Delay timeout) {
  const int value = state.next_value++;
  if (co_await try_with_timeout(timeout, state.channel.send(LifetimeTracker(value)))) {
    state.record(state.sent, value);
  }
}

Task<> receive_one(SharedTestState& state, Delay timeout) {
  const auto [value, timer] = co_await when_any(state.channel.receive(), sleep_for(timeout));
  if (value) state.record(state.received, value->value().value());
}

Task<> hold_lock(SharedTestState& state, Delay timeout, Task<> inside) {
  const auto guard = co_await try_with_timeout(timeout, state.mutex.lock());
  if (!guard) co_return;
  EXPECT_EQ(state.lock_holder_count++, 0);
  co_await with_cleanup(std::move(inside), [&state] { --state.lock_holder_count; });
}

Task<> make_leaf(SharedTestState& state, Random& random) {
  switch (random() % 8) {
    case 0:
      return make_task(sleep_for(choose_delay(random)));
    case 1:
      return make_task(yield());
    case 2:
      return make_task([fail = random() % 4 == 0] {
        if (fail) throw InjectedError();
      });
    case 3:
    case 4:
    case 5:
      return send_one(state, choose_delay(random));
    default:
      return receive_one(state, choose_delay(random));
  }
}

Task<> fill_group(TaskGroup& group, SharedTestState& state, Random random, int depth) {
  for (Task<>& child : make_children(state, random, depth)) {
    group.spawn_on(choose_loop(random), std::move(child));
    if (random() % 2 == 0) co_await schedule_on(choose_loop(random));
  }
  if (random() % 3 != 0) co_return;
  co_await sleep_for(choose_delay(random));
  group.cancel();
}

Task<> spawn_and_cancel(Loop& loop, Task<> task, Delay delay) {
  JoinHandle<> handle = loop.spawn(std::move(task));
  co_await with_cleanup(sleep_for(delay), [&handle]() -> Task<> {
    handle.cancel();
    co_await throws<Cancelled>(std::move(handle));
  });
}

Task<> run_node(SharedTestState& state, Random random, int depth) {
  const LifetimeTracker frame;
  for (auto steps = 1 + random() % 3; steps > 0; --steps) {
    if (random() % 4 == 0) co_await schedule_on(choose_loop(random));
    const Loop* const initial_loop = Loop::current();
    const Delay delay = choose_delay(random);
    Loop& loop = choose_loop(random);
    switch (depth == 0 ? 0 : random() % 11) {
      case 1:
        co_await when_all(make_children(state, random, depth));
        break;
      case 2:
        co_await when_any(make_children(state, random, depth));
        break;
      case 3:
        co_await with_task_group(
            [&](TaskGroup& group) { return fill_group(group, state, Random(random()), depth); });
        break;
      case 4:
        co_await try_with_timeout(delay, make_child(state, random, depth));
        break;
      case 5:
        // Only a cancellation that arrives can end this.
        co_await when_any(make_child(state, random, depth), run_on(loop, sleep_forever));
        break;
      case 6:
        co_await shield(make_child(state, random, depth));
        break;
      case 7:
        co_await hold_lock(state, delay, make_child(state, random, depth));
        break;
      case 8:
        co_await spawn_and_cancel(loop, make_child(state, random, depth), delay);
        break;
      case 9:
        static_cast<void>(co_await as_result(run_on(loop, make_child(state, random, depth))));
        break;
      default:
        co_await make_leaf(state, random);
    }
    EXPECT_EQ(Loop::current(), initial_loop);
  }
}

Task<> check_tree(std::uint64_t seed) {
  {
    Random random(static_cast<Random::result_type>(std::mt19937_64(seed)()));
    SharedTestState state(random() % 3);
    const Delay timeout = (random() % 40) * 30us;
    const auto outcome =
        co_await as_result(try_with_timeout(timeout, make_child(state, random, 6)));
    if (!outcome) {
      EXPECT_THROW(std::rethrow_exception(outcome.exception()), InjectedError);
    }
    while (const auto value = state.channel.try_receive()) state.received.push_back(value->value());
    std::ranges::sort(state.sent);
    std::ranges::sort(state.received);
    EXPECT_EQ(state.received, state.sent);
    EXPECT_TRUE(state.mutex.try_lock());
  }
  EXPECT_EQ(LifetimeTracker::live, 0);
}

void expect_injected_error(const std::exception_ptr& error) {
  EXPECT_THROW(std::rethrow_exception(error), InjectedError);
}

/// Calls `check` with one seed after another until a check fails or there have been enough.
void for_each_seed(std::uint64_t default_count, const std::function<void(std::uint64_t)>& check) {
  using std::chrono::steady_clock;
  const char* const seconds =
      std::getenv("EVCO_PROPERTY_SECONDS");  // NOLINT(concurrency-mt-unsafe)
  const auto end = steady_clock::now() + 1s * (seconds != nullptr ? std::stoi(seconds) : 0);
  const std::uint64_t first = testing::choose_seed();
  std::printf("EVCO_SEED=%s\n", std::to_string(first).c_str());
  std::fflush(stdout);  // A hang must show it too.
  std::uint64_t count = 0;
  for (; count < default_count || steady_clock::now() < end; ++count) {
    check(first + count);
    ASSERT_FALSE(::testing::Test::HasFailure()) << "EVCO_SEED=" << first + count;
  }
  std::printf("%s trees\n", std::to_string(count).c_str());
}

TEST(Property, ShuffledTreesDeliverEachValueOnceAndFreeEachFrameOnce) {
  for_each_seed(300, [](std::uint64_t seed) {
    testing::TestRuntime({.loops = 3, .seed = seed, .on_error = expect_injected_error})
        .block_on(check_tree(seed));
  });
}

TEST(Property, TreesOnRealThreadsDeliverEachValueOnceAndFreeEachFrameOnce) {
  Runtime runtime(
      {.threads = 3, .on_error = expect_injected_error, .stall_threshold = Delay::forever()});
  for_each_seed(300, [&runtime](std::uint64_t seed) { runtime.block_on(check_tree(seed)); });
}

}  // namespace
}  // namespace evco::test
