// The runtime cases on Asio.

#include <evco/bench/asio/loops.h>
#include <evco/bench/asio/types.h>
#include <evco/bench/common/caller_thread.h>
#include <evco/bench/common/runtime_cases.h>

#include <asio/bind_executor.hpp>
#include <asio/cancel_after.hpp>
#include <asio/co_spawn.hpp>
#include <asio/deferred.hpp>
#include <asio/detached.hpp>
#include <asio/experimental/awaitable_operators.hpp>
#include <asio/experimental/basic_channel.hpp>
#include <asio/experimental/basic_concurrent_channel.hpp>
#include <asio/experimental/channel_traits.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <cstdint>
#include <functional>
#include <system_error>
#include <utility>

namespace bench {
namespace {

using Count = std::int64_t;

template <template <typename...> class Kind>
using Channel = Kind<Executor, asio::experimental::channel_traits<>, void(std::error_code, Count)>;

[[gnu::noinline]] Task<Count> run_child() { co_return 1; }

Task<Count> await_children(Executor /*executor*/, Count operation_count) {
  Count completed = 0;
  for (Count i = 0; i < operation_count; ++i) completed += co_await run_child();
  co_return completed;
}

Task<Count> yield_repeatedly(Executor executor, Count operation_count) {
  Count completed = 0;
  for (; completed < operation_count; ++completed) co_await asio::post(executor, asio::deferred);
  co_return completed;
}

Task<> increment(Count* counter) {
  ++*counter;
  co_return;
}

Task<Count> spawn_batches(Executor executor, Count operation_count) {
  Count completed = 0;
  while (completed < operation_count) {
    const Count batch_end = completed + kSpawn.batch_size;
    for (Count i = 0; i < kSpawn.batch_size; ++i) {
      asio::co_spawn(executor, increment(&completed), asio::detached);
    }
    while (completed < batch_end) co_await asio::post(executor, asio::deferred);
  }
  co_return completed;
}

Task<Count> join_pairs(Executor /*executor*/, Count operation_count) {
  using asio::experimental::awaitable_operators::operator&&;
  Count children = 0;
  for (Count i = 0; i < operation_count; ++i) {
    const auto [first, second] = co_await (run_child() && run_child());
    children += first + second;
  }
  co_return children / 2;
}

Task<Count> yield_under_timeout(Executor executor, Count operation_count) {
  Timer timer(executor);
  Count completed = 0;
  for (; completed < operation_count; ++completed) {
    co_await asio::post(executor, asio::cancel_after(timer, kLongTimeout, asio::deferred));
  }
  co_return completed;
}

template <typename AnyChannel>
Task<> send_ones(AnyChannel* channel, Count operation_count) {
  for (Count i = 0; i < operation_count; ++i) {
    if (!channel->try_send(std::error_code(), 1)) {
      co_await channel->async_send(std::error_code(), 1, asio::deferred);
    }
  }
}

template <typename AnyChannel>
Task<Count> receive_sum(AnyChannel* channel, Count operation_count) {
  Count sum = 0;
  for (Count i = 0; i < operation_count; ++i) {
    if (!channel->try_receive([&sum](std::error_code /*error*/, Count value) { sum += value; })) {
      sum += co_await channel->async_receive(asio::deferred);
    }
  }
  co_return sum;
}

Count transfer_on_one_loop(Count operation_count) {
  asio::io_context context(kNoLockingHint);
  Channel<asio::experimental::basic_channel> channel(context, kOneLoopCapacity);
  asio::co_spawn(context, send_ones(&channel, operation_count), asio::detached);
  return run_to_completion(context, receive_sum(&channel, operation_count));
}

Count transfer_between_loops(Count operation_count) {
  asio::io_context context(kSingleThreadHint);
  Channel<asio::experimental::basic_concurrent_channel> channel(context, kTwoLoopCapacity);
  LoopThread sender;
  asio::co_spawn(sender.get_executor(), send_ones(&channel, operation_count), asio::detached);
  return run_to_completion(context, receive_sum(&channel, operation_count));
}

Task<> hop_repeatedly(Executor origin, Executor target, Count hop_count, Count* completed) {
  Count arrival_count = 0;
  for (Count i = 0; i < hop_count; ++i) {
    const Executor& destination = i % 2 == 0 ? target : origin;
    co_await asio::post(asio::bind_executor(destination, asio::deferred));
    if (destination.running_in_this_thread()) ++arrival_count;
  }
  *completed += arrival_count;  // An even number of hops ends on `origin`, so there is no race.
}

template <Count kTasks>
Count hop_between_loops(Count operation_count) {
  asio::io_context origin(kSingleThreadHint);
  LoopThread target;
  Count completed = 0;
  for (Count i = 0; i < kTasks; ++i) {
    asio::co_spawn(origin,
                   hop_repeatedly(origin.get_executor(), target.get_executor(),
                                  operation_count / kTasks, &completed),
                   asio::detached);
  }
  origin.run();
  return completed;
}

Count post(Count operation_count) {
  LoopThread loop;
  return post_in_batches(operation_count, [executor = loop.get_executor()](auto function) {
    asio::post(executor, std::move(function));
  });
}

Task<> count_and_sleep(Executor executor, Count* sleeping_count) {
  Timer timer(executor, kLongTimeout);
  ++*sleeping_count;
  co_await timer.async_wait(asio::deferred);
}

void hold_sleeping_tasks(const std::function<void()>& on_all_sleeping) {
  asio::io_context context(kNoLockingHint);
  Count sleeping_count = 0;
  // Each task starts before the next is spawned, so queued start handlers are not measured.
  for (Count i = 0; i < kSleepingTaskCount; ++i) {
    asio::co_spawn(context, count_and_sleep(context.get_executor(), &sleeping_count),
                   asio::detached);
    while (sleeping_count <= i) context.run_one();
  }
  on_all_sleeping();
}

int run_cases(int argc, char** argv) {
  return runtime_bench_main(
      argc, argv,
      {
          {.benchmark_case = kAwait, .run = run_on_one_loop<await_children>},
          {.benchmark_case = kYield, .run = run_on_one_loop<yield_repeatedly>},
          {.benchmark_case = kSpawn, .run = run_on_one_loop<spawn_batches>},
          {.benchmark_case = kWhenAll, .run = run_on_one_loop<join_pairs>},
          {.benchmark_case = kTimeout, .run = run_on_one_loop<yield_under_timeout>},
          {.benchmark_case = kChannelOneLoop, .run = transfer_on_one_loop},
          {.benchmark_case = kChannelTwoLoops, .run = transfer_between_loops},
          {.benchmark_case = kHopOneTask, .run = hop_between_loops<1>},
          {.benchmark_case = kHopManyTasks, .run = hop_between_loops<kTaskBatchSize>},
          {.benchmark_case = kPost, .run = post},
      },
      hold_sleeping_tasks);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_cases(argc, argv); }
