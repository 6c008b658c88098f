#pragma once

#include <evco/runtime/base/detail/compiler_check.h>

#include <chrono>
#include <cstdint>
#include <vector>

namespace evco {

/// A loop's statistics. Each field is read separately, so they are not an atomic snapshot.
struct LoopStats {
  /// Connections that servers have assigned to the loop.
  std::uint64_t connections = 0;
  /// Live tasks that were spawned on the loop, or by a group that runs on it.
  std::uint64_t tasks = 0;
  /// Tasks and callbacks in the run queue.
  std::uint64_t queue_depth = 0;
  /// The fraction of about the last 100 ms that was spent running tasks, from 0 to 1.
  double busy_share = 0;
  /// The longest time that the loop recently went without polling, which is how long work that
  /// became ready had to wait. It decays as `busy_share` does.
  std::chrono::nanoseconds scheduling_delay{};

  // Totals since the runtime started.

  /// The time that the loop has spent outside a blocking poll.
  std::chrono::nanoseconds busy_time{};
  /// Wake-ups from a blocking poll.
  std::uint64_t wake_ups = 0;
  /// Bytes received on the loop.
  std::uint64_t bytes_received = 0;
  /// Bytes sent on the loop.
  std::uint64_t bytes_sent = 0;
  /// Streams that have migrated to the loop.
  std::uint64_t migrations = 0;
};

/// A snapshot of the statistics of every loop.
struct RuntimeStats {
  /// By loop index.
  std::vector<LoopStats> loops;

  /// Returns the sums, with the mean `busy_share` and the maximum `scheduling_delay`.
  LoopStats total() const noexcept;
};

}  // namespace evco
