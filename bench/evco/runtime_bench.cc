// The runtime cases on evco, with no manual optimisation.

#include <evco/bench/common/caller_thread.h>
#include <evco/bench/common/runtime_cases.h>
#include <evco/bench/evco/loops.h>
#include <evco/evco.h>

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

namespace bench {
namespace {

using Count = std::int64_t;
using evco::Loop;
using evco::Task;

[[gnu::noinline]] Task<Count> run_child() { co_return 1; }

Task<Count> await_children(Count operation_count) {
  Count completed = 0;
  for (Count i = 0; i < operation_count; ++i) completed += co_await run_child();
  co_return completed;
}

Task<Count> yield_repeatedly(Count operation_count) {
  Count completed = 0;
  for (; completed < operation_count; ++completed) co_await evco::yield();
  co_return completed;
}

Task<> increment(Count* counter) {
  ++*counter;
  co_return;
}

Task<Count> spawn_batches(Count operation_count) {
  Count completed = 0;
  while (completed < operation_count) {
    const Count batch_end = completed + kSpawn.batch_size;
    // NOLINTNEXTLINE(custom-evco-*): the next loop waits for the tasks.
    for (Count i = 0; i < kSpawn.batch_size; ++i) evco::spawn(increment(&completed));
    while (completed < batch_end) co_await evco::yield();
  }
  co_return completed;
}

Task<Count> join_pairs(Count operation_count) {
  Count children = 0;
  for (Count i = 0; i < operation_count; ++i) {
    const auto [first, second] = co_await evco::when_all(run_child(), run_child());
    children += first + second;
  }
  co_return children / 2;
}

Task<Count> yield_under_timeout(Count operation_count) {
  Count completed = 0;
  for (; completed < operation_count; ++completed)
    co_await evco::with_timeout(kLongTimeout, evco::yield());
  co_return completed;
}

Task<> send_ones(evco::Channel<Count> channel, Count operation_count) {
  for (Count i = 0; i < operation_count; ++i) co_await channel.send(1);
  channel.close();
}

/// The sender runs on the runtime's last loop.
template <std::size_t Capacity>
Task<Count> receive_sum(Count operation_count) {
  const evco::Channel<Count> channel(Capacity);
  const evco::Runtime& runtime = Loop::current()->runtime();
  runtime.loop(runtime.size() - 1).spawn(send_ones(channel, operation_count));
  Count sum = 0;
  while (const auto value = co_await channel.receive()) sum += *value;
  co_return sum;
}

Task<Count> hop_repeatedly(Count hop_count) {
  Loop& origin = *Loop::current();
  Loop& target = origin.runtime().loop(1);
  Count arrival_count = 0;
  for (Count i = 0; i < hop_count; ++i) {
    Loop& destination = i % 2 == 0 ? target : origin;
    co_await evco::schedule_on(destination);
    if (Loop::current() == &destination) ++arrival_count;
  }
  co_return arrival_count;
}

template <Count Tasks>
Task<Count> hop_between_loops(Count operation_count) {
  std::vector<evco::JoinHandle<Count>> tasks;
  tasks.reserve(Tasks);
  for (Count i = 0; i < Tasks; ++i)
    tasks.push_back(evco::spawn(hop_repeatedly(operation_count / Tasks)));
  Count completed = 0;
  for (evco::JoinHandle<Count>& task : tasks) completed += co_await task;
  co_return completed;
}

Count post(Count operation_count) {
  const evco::Runtime runtime({.threads = 1});
  return post_in_batches(operation_count, [&loop = runtime.loop(0)](auto function) {
    loop.post(std::move(function));
  });
}

Count submit(Count operation_count) {
  const evco::Runtime runtime({.threads = 1});
  return submit_in_batches(operation_count, [&loop = runtime.loop(0)](auto function) {
    return loop.submit(std::move(function));
  });
}

Task<> count_and_sleep(Count* sleeping_count) {
  ++*sleeping_count;
  co_await evco::sleep_for(kLongTimeout);
}

Task<> start_sleeping_tasks() {
  Count sleeping_count = 0;
  for (Count i = 0; i < kSleepingTaskCount; ++i) {
    // NOLINTNEXTLINE(custom-evco-*): the next loop waits for its only use of the pointer.
    evco::spawn(count_and_sleep(&sleeping_count));
    while (sleeping_count <= i) co_await evco::yield();
  }
}

void hold_sleeping_tasks(const std::function<void()>& on_all_sleeping) {
  evco::Runtime runtime({.threads = 1});
  runtime.block_on(start_sleeping_tasks());
  on_all_sleeping();
}

int run_cases(int argc, char** argv) {
  return runtime_bench_main(
      argc, argv,
      {
          {.benchmark_case = kAwait, .run = run_on_loops<await_children>},
          {.benchmark_case = kYield, .run = run_on_loops<yield_repeatedly>},
          {.benchmark_case = kSpawn, .run = run_on_loops<spawn_batches>},
          {.benchmark_case = kWhenAll, .run = run_on_loops<join_pairs>},
          {.benchmark_case = kTimeout, .run = run_on_loops<yield_under_timeout>},
          {.benchmark_case = kChannelOneLoop, .run = run_on_loops<receive_sum<kOneLoopCapacity>>},
          {.benchmark_case = kChannelTwoLoops,
           .run = run_on_loops<receive_sum<kTwoLoopCapacity>, 2>},
          {.benchmark_case = kHopOneTask, .run = run_on_loops<hop_between_loops<1>, 2>},
          {.benchmark_case = kHopManyTasks,
           .run = run_on_loops<hop_between_loops<kTaskBatchSize>, 2>},
          {.benchmark_case = kPost, .run = post},
          {.benchmark_case = kSubmit, .run = submit},
      },
      hold_sleeping_tasks);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_cases(argc, argv); }
