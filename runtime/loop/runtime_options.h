#pragma once

#include <evco/runtime/base/clock.h>

#include <chrono>
#include <cstddef>
#include <exception>
#include <functional>
#include <string>

struct ev_loop;

namespace evco {

/// The settings of a Runtime.
struct RuntimeOptions {
  /// The number of loops. 0 means one per usable CPU, by affinity mask and cgroup quota.
  std::size_t threads = 0;

  /// Receives each exception that no caller can catch, until the Runtime is destroyed. It is called
  /// on any thread, possibly concurrently. The default writes to stderr, with a rate limit and
  /// without blocking.
  std::function<void(std::exception_ptr)> on_error{};

  /// The maximum number of threads for `run_blocking`.
  std::size_t blocking_threads = 64;

  /// A task that blocks its loop this long is reported. `Delay::forever()` disables the report.
  Delay stall_threshold = std::chrono::seconds(1);

  /// A shutdown that takes this long reports the remaining tasks, once.
  Delay slow_shutdown_threshold = std::chrono::seconds(10);

  /// Receives those two reports, on the watchdog thread. The default writes to stderr.
  std::function<void(const std::string&)> on_stall{};

  /// An existing libev loop to use as loop 0. Construct and destroy the Runtime on that loop's
  /// thread, outside `ev_run`, and run the loop yourself. `ev_run` continues while tasks exist.
  struct ev_loop* adopt = nullptr;

  /// A `run_blocking` thread that has been idle this long exits.
  Delay blocking_idle_timeout = std::chrono::seconds(10);

  /// The number of threads for `run_compute`, started by its first call. 0 means one per usable
  /// CPU.
  std::size_t compute_thread_count = 0;
};

}  // namespace evco
