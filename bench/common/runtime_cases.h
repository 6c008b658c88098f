#pragma once

// The cases of the runtime benchmark. Every implementation's `runtime_bench` follows these
// definitions, so that all do the same work.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>

namespace bench {

inline constexpr std::int64_t kTaskBatchSize = 1'000;
inline constexpr std::int64_t kPostBatchSize = 100'000;
inline constexpr std::int64_t kSleepingTaskCount = 100'000;
inline constexpr std::size_t kOneLoopCapacity = 128;
inline constexpr std::size_t kTwoLoopCapacity = 1'024;
inline constexpr std::chrono::seconds kLongTimeout{30};

struct TimedCase {
  const char* name;
  /// The requested operation count is a multiple of this.
  std::int64_t batch_size = 1;
};

/// Awaits a `[[gnu::noinline]]` child task that returns 1.
inline constexpr TimedCase kAwait{.name = "await"};
/// One task moves to the back of its loop's run queue.
inline constexpr TimedCase kYield{.name = "yield"};
/// Spawns a batch of detached tasks that each add to a counter, and yields until all complete.
inline constexpr TimedCase kSpawn{.name = "spawn", .batch_size = kTaskBatchSize};
/// Joins two of the children of `kAwait`. The pair is one operation.
inline constexpr TimedCase kWhenAll{.name = "when_all"};
/// Yields under a timeout of `kLongTimeout`.
inline constexpr TimedCase kTimeout{.name = "timeout"};
/// Passes an `int64_t` from one task to another through a channel of `kOneLoopCapacity`.
inline constexpr TimedCase kChannelOneLoop{.name = "channel_one_loop"};
/// The same with the tasks on two loops and a channel of `kTwoLoopCapacity`.
inline constexpr TimedCase kChannelTwoLoops{.name = "channel_two_loops"};
/// One task moves to the other of two loops. A round trip is two operations.
inline constexpr TimedCase kHopOneTask{.name = "hop_one_task", .batch_size = 2};
/// `kTaskBatchSize` tasks share the moves of `kHopOneTask` equally.
inline constexpr TimedCase kHopManyTasks{.name = "hop_many_tasks",
                                         .batch_size = 2 * kTaskBatchSize};
/// A non-loop thread posts functions to a loop: see `post_in_batches`.
inline constexpr TimedCase kPost{.name = "post", .batch_size = kPostBatchSize};
/// A non-loop thread submits functions to a loop and gets their results: see `submit_in_batches`.
inline constexpr TimedCase kSubmit{.name = "submit", .batch_size = kTaskBatchSize};

struct TimedWorkload {
  TimedCase benchmark_case;
  /// Starts its loops, performs the operations, stops the loops, and returns the completed
  /// operation count. The case fails if that differs from `operation_count`.
  std::int64_t (*run)(std::int64_t operation_count) = nullptr;
};

/// The case "sleeping_task". Spawns `kSleepingTaskCount` detached tasks that sleep for
/// `kLongTimeout` on one loop, calls `on_all_sleeping` once all are suspended, and then discards
/// them.
using SleepingWorkload = void (*)(const std::function<void()>& on_all_sleeping);

/// The body of `main`. Accepts Google Benchmark's flags.
int runtime_bench_main(int argc, char** argv, std::initializer_list<TimedWorkload> timed,
                       SleepingWorkload sleeping = nullptr);

}  // namespace bench
