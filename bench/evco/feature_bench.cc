// The feature cases on evco, with no manual optimisation.

#include <evco/bench/common/feature_cases.h>
#include <evco/bench/evco/loops.h>
#include <evco/evco.h>

#include <atomic>
#include <string>
#include <utility>
#include <vector>

namespace bench {
namespace {

using evco::Loop;
using evco::Task;
using evco::TaskGroup;

Loop& get_loop(Count index) {
  const evco::Runtime& runtime = Loop::current()->runtime();
  return runtime.loop(static_cast<std::size_t>(index) % runtime.size());
}

Task<Count> cancel_timers(Count size) {
  std::vector<evco::TimerHandle> timers;
  timers.reserve(size);
  for (Count i = 0; i < size; ++i) {
    timers.push_back(Loop::current()->call_after(kLongDelay + get_deadline_offset(i), [] {}));
  }
  for (const evco::TimerHandle& timer : timers) timer.cancel();
  co_await evco::yield();
  co_return size;
}

Task<Count> fire_timers(Count size) {
  Count fired_count = 0;
  evco::Event all_fired;
  for (Count i = 0; i < size; ++i) {
    Loop::current()->call_after(get_deadline_offset(i), [&] {
      if (++fired_count == size) all_fired.set();
    });
  }
  co_await all_fired.wait();
  co_return fired_count;
}

Task<> sleep_until_timeout(Count* count) {
  try {
    co_await evco::with_timeout(kShortDelay, evco::sleep_for(kLongDelay));
  } catch (const evco::TimedOut&) {
    ++*count;
  }
}

Task<Count> fire_timeouts(Count size) {
  Count count = 0;
  co_await evco::with_task_group([&](TaskGroup& group) {
    for (Count i = 0; i < size; ++i) group.spawn(sleep_until_timeout(&count));
  });
  co_return count;
}

Task<> count_and_sleep(Count* sleeping_count) {
  ++*sleeping_count;
  co_await evco::sleep_for(kLongDelay);
}

Task<Count> cancel_tasks(Count size) {
  Count sleeping_count = 0;
  co_await evco::with_task_group([&](TaskGroup& group) -> Task<> {
    for (Count i = 0; i < size; ++i) group.spawn(count_and_sleep(&sleeping_count));
    while (sleeping_count < size) co_await evco::yield();
    group.cancel();
  });
  co_return sleeping_count;
}

Task<Count> yield_and_return_one() {
  co_await evco::yield();
  co_return 1;
}

Task<Count> join_many(Count size) {
  std::vector<Task<Count>> tasks(size);
  for (Task<Count>& task : tasks) task = yield_and_return_one();
  Count sum = 0;
  for (const Count value : co_await evco::when_all(std::move(tasks))) sum += value;
  co_return sum;
}

Task<> increment_under_lock(evco::Mutex* mutex, Count* increment_count) {
  for (Count round = 0; round < kRoundsPerTask; ++round) {
    const auto guard = co_await mutex->lock();
    co_await evco::yield();
    ++*increment_count;
  }
}

Task<Count> contend_for_lock(Count size) {
  evco::Mutex mutex;
  Count increment_count = 0;
  co_await evco::with_task_group([&](TaskGroup& group) {
    for (Count i = 0; i < size; ++i)
      group.spawn_on(get_loop(i), increment_under_lock(&mutex, &increment_count));
  });
  co_return increment_count;
}

Task<> receive_values(evco::Broadcast<Count>::Receiver receiver, Count* delivery_count) {
  while (const auto value = co_await receiver.receive()) *delivery_count += *value;
}

Task<Count> broadcast_values(Count size) {
  const evco::Broadcast<Count> channel(1);
  Count delivery_count = 0;
  co_await evco::with_task_group([&](TaskGroup& group) -> Task<> {
    for (Count i = 0; i < size; ++i)
      group.spawn(receive_values(channel.subscribe(), &delivery_count));
    for (Count round = 1; round <= kRoundsPerTask; ++round) {
      channel.send(1);
      while (delivery_count < round * size) co_await evco::yield();
    }
    channel.close();
  });
  co_return delivery_count;
}

Task<> call_on_pool(Count* call_count) {
  for (Count round = 0; round < kRoundsPerTask; ++round) {
    const Count value = co_await evco::run_blocking([] { return Count{1}; });
    *call_count += value;
  }
}

Task<Count> run_blocking_calls(Count size) {
  Count call_count = 0;
  co_await evco::with_task_group([&](TaskGroup& group) {
    for (Count i = 0; i < size; ++i) group.spawn(call_on_pool(&call_count));
  });
  co_return call_count;
}

[[gnu::noinline]] evco::Generator<Count> generate_ones(Count size) {
  for (Count i = 0; i < size; ++i) co_yield 1;
}

Task<Count> consume_generator(Count size) {
  Count sum = 0;
  evco::Generator<Count> source = generate_ones(size);
  while (const auto value = co_await source.next()) sum += *value;
  co_return sum;
}

Task<> increment(Count* counter) {
  ++*counter;
  co_return;
}

Count spawn_on_other_loop(Count size) {
  alignas(128) Count completed = 0;
  evco::Runtime runtime({.threads = 2});
  runtime.block_on([&] {
    for (Count i = 0; i < size; ++i) runtime.loop(1).spawn(increment(&completed));
  });
  runtime.stop();
  return completed;
}

Task<> hop_around_ring(Count first_index, std::atomic<Count>* hop_count) {
  for (Count hop = 1; hop <= kHopsPerTask; ++hop)
    co_await evco::schedule_on(get_loop(first_index + hop));
  *hop_count += kHopsPerTask;
}

Count hop_among_loops(Count size) {
  std::atomic<Count> hop_count = 0;
  evco::Runtime({.threads = static_cast<std::size_t>(size)})
      .block_on(evco::with_task_group([&](TaskGroup& group) {
        for (Count i = 0; i < kHopTaskCount; ++i) group.spawn(hop_around_ring(i, &hop_count));
      }));
  return hop_count;
}

Task<Count> open_connections(Count size) {
  evco::Listener listener = evco::Listener::bind("127.0.0.1:0");
  Count closed_count = 0;
  for (Count i = 0; i < size; ++i) {
    evco::Stream client = co_await evco::connect(listener.local_address());
    co_await listener.accept();
    if (!co_await client.read_some()) ++closed_count;
  }
  co_return closed_count;
}

Task<> write_all(evco::Stream stream, Count size) {
  const std::string bytes(size, 'x');
  for (Count i = get_write_count(size); i > 0; --i) co_await stream.write(bytes);
}

Task<Count> transfer_writes(Count size) {
  evco::Listener listener = evco::Listener::bind("127.0.0.1:0");
  evco::spawn(write_all(co_await evco::connect(listener.local_address()), size));
  evco::Stream reader = co_await listener.accept();
  Count received = 0;
  while (const auto bytes = co_await reader.read_some()) received += std::ssize(*bytes);
  co_return received / size;
}

Task<Count> read_cached_file(Count size) {
  static const CachedFile kCachedFile;
  const evco::File file = co_await evco::File::open(kCachedFile.get_path());
  Count byte_count = 0;
  for (Count i = 0; i < size; ++i)
    byte_count += std::ssize(co_await file.read_at(CachedFile::get_offset(i), kFileReadBytes));
  co_return byte_count / kFileReadBytes;
}

Task<Count> run_processes(Count size) {
  const std::vector<std::string> arguments{kTrivialProgram};
  Count success_count = 0;
  for (Count i = 0; i < size; ++i) {
    const evco::ProcessResult result = co_await evco::run_process(arguments);
    if (result.is_success()) ++success_count;
  }
  co_return success_count;
}

/// Each value is replaced once it is received, so both channels are always ready.
template <bool UsesSelect>
Task<Count> receive_ready_values(Count size) {
  auto [first_sender, first_receiver] = evco::make_channel<Count>(1);
  auto [second_sender, second_receiver] = evco::make_channel<Count>(1);
  co_await first_sender.send(1);
  co_await second_sender.send(1);
  Count sum = 0;
  for (Count i = 0; i < size; ++i) {
    bool is_first = i % 2 == 0;
    if constexpr (UsesSelect) {
      const auto event = co_await evco::select(first_receiver.receive(), second_receiver.receive());
      is_first = event.index() == 0;
      sum += (is_first ? std::get<0>(event) : std::get<1>(event)).value();
    } else {
      auto& receiver = is_first ? first_receiver : second_receiver;
      sum += (co_await receiver.receive()).value();
    }
    auto& sender = is_first ? first_sender : second_sender;
    co_await sender.send(1);
  }
  co_return sum;
}

int run_cases(int argc, char** argv) {
  return feature_bench_main(argc, argv,
                            {
                                {kTimersCancelled, run_on_loops<cancel_timers>},
                                {kTimersFired, run_on_loops<fire_timers>},
                                {kTimeoutsFired, run_on_loops<fire_timeouts>},
                                {kCancelTasks, run_on_loops<cancel_tasks>},
                                {kJoinMany, run_on_loops<join_many>},
                                {kContendedLock, run_on_loops<contend_for_lock, 2>},
                                {kBroadcast, run_on_loops<broadcast_values>},
                                {kBlockingCalls, run_on_loops<run_blocking_calls>},
                                {kGenerator, run_on_loops<consume_generator>},
                                {kRemoteSpawn, spawn_on_other_loop},
                                {kManyLoops, hop_among_loops},
                                {kConnections, run_on_loops<open_connections>},
                                {kWrites, run_on_loops<transfer_writes>},
                                {kFileReads, run_on_loops<read_cached_file>},
                                {kProcesses, run_on_loops<run_processes>},
                                {kSelectReady, run_on_loops<receive_ready_values<true>>},
                                {kReceiveReady, run_on_loops<receive_ready_values<false>>},
                            });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_cases(argc, argv); }
