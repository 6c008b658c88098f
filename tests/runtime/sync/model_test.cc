#include <evco/runtime/control/first_success.h>
#include <evco/runtime/control/task_group.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_all.h>
#include <evco/runtime/control/when_any.h>
#include <evco/runtime/sync/channel.h>
#include <evco/runtime/sync/mutex.h>
#include <evco/runtime/sync/pool.h>
#include <evco/runtime/sync/select.h>
#include <evco/tests/runtime/helpers.h>
#include <gmock/gmock.h>

#include <array>
#include <atomic>
#include <memory>
#include <random>
#include <vector>

namespace evco::test {
namespace {

// Random programs, each run on a shuffled TestRuntime and on two threads. EVCO_SEED repeats a run.

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::size_t get_below(std::size_t limit) { return engine_() % limit; }
  Loop& choose_loop() { return get_loop(get_below(2)); }
  std::chrono::microseconds choose_delay() { return std::chrono::microseconds(get_below(3) * 50); }

 private:
  std::mt19937_64 engine_;
};

void run_seeds(Task<> (*run_program)(std::uint64_t)) {
  const std::uint64_t first_seed = testing::choose_seed();
  for (std::uint64_t seed = first_seed; seed != first_seed + 12; ++seed) {
    SCOPED_TRACE("EVCO_SEED=" + std::to_string(seed));
    const auto on_error = [](const std::exception_ptr& error) {
      ADD_FAILURE() << describe_exception(error);
    };
    testing::TestRuntime({.seed = seed, .on_error = on_error}).block_on(run_program(seed));
    Runtime({.threads = 2, .on_error = on_error}).block_on(run_program(seed));
    if (::testing::Test::HasFailure()) return;
  }
}

/// Runs `step` repeatedly. Each run may be on another loop, and may be cancelled from either loop.
Task<> repeat_with_cancellation(std::function<Task<>(Random&)> step, int step_count,
                                std::uint64_t seed) {
  Random random(seed);
  Random step_random(~seed);
  for (int count = 0; count < step_count; ++count) {
    co_await schedule_on(random.choose_loop());
    if (random.get_below(3) != 0) {
      co_await try_with_timeout(random.choose_delay() * 2, step(step_random));
      continue;
    }
    JoinHandle<> task = random.choose_loop().spawn(step(step_random));
    for (std::size_t yield_count = random.get_below(40); yield_count > 0; --yield_count) {
      co_await yield();
    }
    task.cancel();
    EXPECT_THAT(co_await describe_outcome(std::move(task)), ::testing::AnyOf("ok", "cancelled"));
  }
}

using Value = std::unique_ptr<std::size_t>;

/// Records which sends reported success, and how often each value was delivered.
class ChannelModel {
 public:
  static constexpr int kTaskCount = 3;
  static constexpr int kStepCount = 60;

  explicit ChannelModel(Random& random)
      : channels_{Channel<Value>(random.get_below(2)), Channel<Value>(random.get_below(4))},
        close_id_(random.get_below(2 * kMaxValueCount)) {}

  Task<> send_once(Random& random) {
    const Channel<Value>& channel = channels_[random.get_below(2)];
    const std::size_t id = next_id_.fetch_add(2);
    if (id / 2 == close_id_ / 2) channel.close();
    Value first = std::make_unique<std::size_t>(id);
    Value second = std::make_unique<std::size_t>(id + 1);
    std::exception_ptr failure;
    try {
      const std::size_t kind = random.get_below(4);
      if (kind == 0) {
        co_await channel.send(std::move(first));
        ++sent_counts_[id];
      } else if (kind == 1) {
        sent_counts_[id] += channel.try_send(std::move(first)) ? 1 : 0;
      } else {
        auto result = co_await select(channels_[0].send(std::move(first)),
                                      channels_[1].send(std::move(second)), channel.receive(),
                                      sleep_for(random.choose_delay()));
        if (result.index() < 2) ++sent_counts_[id + result.index()];
        if (result.index() == 2) record_delivery(std::get<2>(result));
      }
    } catch (const std::system_error& error) {
      EXPECT_EQ(error.code(), Errc::closed);
    } catch (const Cancelled&) {
      failure = std::current_exception();
    }
    // NOLINTBEGIN(bugprone-use-after-move): an unsent value is restored.
    EXPECT_EQ(first == nullptr, sent_counts_[id] == 1);
    EXPECT_EQ(second == nullptr, sent_counts_[id + 1] == 1);
    // NOLINTEND(bugprone-use-after-move)
    if (failure) std::rethrow_exception(failure);
  }

  Task<> receive_once(Random& random) {
    const Channel<Value>& channel = channels_[random.get_below(2)];
    const std::size_t kind = random.get_below(6);
    if (kind == 0) {
      record_delivery(co_await channel.receive());
    } else if (kind == 1) {
      for (const Value& value : co_await channel.receive_many(3)) ++delivered_counts_[*value];
    } else if (kind == 2) {
      const auto [first, second] = co_await when_all(channel.receive(), channels_[0].receive());
      record_delivery(first);
      record_delivery(second);
    } else if (kind == 3) {
      const auto [first, second] = co_await when_any(channel.receive(), channels_[1].receive());
      if (first) record_delivery(*first);
      if (second) record_delivery(*second);
    } else if (kind == 4) {
      record_delivery(co_await first_success(channels_[0].receive(), channels_[1].receive()));
    } else {
      const auto result =
          co_await select(channels_[0].receive(), channels_[1].receive(), mutex_.lock());
      if (result.index() == 0) record_delivery(std::get<0>(result));
      if (result.index() == 1) record_delivery(std::get<1>(result));
      if (result.index() == 2) co_await sleep_for(random.choose_delay());
    }
  }

  void check_final_state() {
    for (const Channel<Value>& channel : channels_) {
      while (const auto value = channel.try_receive()) record_delivery(value);
    }
    int sent_count = 0;
    for (std::size_t id = 0; id < kMaxValueCount; ++id) {
      EXPECT_EQ(delivered_counts_[id], sent_counts_[id]) << "value " << id;
      sent_count += sent_counts_[id];
    }
    EXPECT_GT(sent_count, 0);
    EXPECT_TRUE(mutex_.try_lock());
  }

 private:
  static constexpr std::size_t kMaxValueCount = std::size_t{2} * kTaskCount * kStepCount;

  void record_delivery(const std::optional<Value>& value) {
    if (value) ++delivered_counts_[**value];
  }

  std::array<Channel<Value>, 2> channels_;
  Mutex mutex_;
  std::size_t close_id_;
  std::atomic<std::size_t> next_id_ = 0;
  std::array<std::atomic<int>, kMaxValueCount> sent_counts_{};
  std::array<std::atomic<int>, kMaxValueCount> delivered_counts_{};
};

Task<> run_channel_program(std::uint64_t seed) {
  Random random(seed);
  ChannelModel model(random);
  co_await with_task_group([&](TaskGroup& group) {
    for (int index = 0; index < ChannelModel::kTaskCount; ++index) {
      for (const auto step : {&ChannelModel::send_once, &ChannelModel::receive_once}) {
        group.spawn(repeat_with_cancellation(std::bind_front(step, &model),
                                             ChannelModel::kStepCount, random.get_below(SIZE_MAX)));
      }
    }
  });
  model.check_final_state();
}

TEST(ChannelModel, RandomProgramsWithSelectDeliverEachSentValueOnce) {
  run_seeds(run_channel_program);
}

constexpr int kPoolSize = 3;

/// Checks the pool's bound, and that a lease is exclusive.
struct ModelItem {
  explicit ModelItem(std::atomic<int>& counter) : live_count(counter) {
    EXPECT_LE(++live_count, kPoolSize);
  }
  ModelItem(const ModelItem&) = delete;
  ~ModelItem() { --live_count; }

  std::atomic<int>& live_count;
  bool is_in_use = false;
  bool is_broken = false;
};

using ModelPool = Pool<std::unique_ptr<ModelItem>>;

Task<> use_pool_once(const ModelPool& pool, Random& random) {
  Result<ModelPool::Lease> result = co_await as_result(pool.acquire());
  if (!result) co_return;
  ModelPool::Lease lease = std::move(*result);
  ModelItem& item = **lease;
  EXPECT_FALSE(item.is_broken);
  EXPECT_FALSE(std::exchange(item.is_in_use, true));
  co_await schedule_on(random.choose_loop());
  if (random.get_below(2) == 0) co_await sleep_for(random.choose_delay());
  item.is_in_use = false;
  item.is_broken = random.get_below(8) == 0;
  if (random.get_below(8) == 0) lease.discard();
}

Task<> run_pool_program(std::uint64_t seed) {
  Random random(seed);
  std::atomic<int> live_count = 0;
  std::atomic<int> attempt_count = 0;
  std::atomic<bool> can_factory_fail = true;
  const auto create_item = [&]() -> Task<std::unique_ptr<ModelItem>> {
    auto item = std::make_unique<ModelItem>(live_count);
    co_await yield();
    if (++attempt_count % 5 == 0 && can_factory_fail) throw std::runtime_error("factory");
    co_return item;
  };
  const ModelPool pool(create_item, {.max_size = kPoolSize, .idle_timeout = 50us},
                       [](const auto& item) { return !item->is_broken; });
  co_await with_task_group([&](TaskGroup& group) {
    for (std::size_t count = 2 + random.get_below(6); count > 0; --count) {
      group.spawn(repeat_with_cancellation(std::bind_front(use_pool_once, pool), 60,
                                           random.get_below(SIZE_MAX)));
    }
  });
  can_factory_fail = false;
  // Each of these times out if a permit or an item has leaked.
  co_await with_timeout(30s, when_all(pool.acquire(), pool.acquire(), pool.acquire()));
  co_await with_timeout(30s, [&]() -> Task<> {
    while (live_count != 0) co_await sleep_for(1ms);
  });
}

TEST(PoolModel, RandomProgramsKeepLeasesExclusiveAndBounded) { run_seeds(run_pool_program); }

}  // namespace
}  // namespace evco::test
