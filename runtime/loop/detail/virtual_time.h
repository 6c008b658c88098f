#pragma once

#include <evco/runtime/base/clock.h>
#include <evco/runtime/base/detail/virtual_clock.h>
#include <evco/runtime/base/intrusive_list.h>
#include <evco/runtime/loop/detail/ev_loop.h>
#include <evco/runtime/loop/detail/main_task.h>
#include <evco/runtime/loop/loop.h>
#include <evco/runtime/scheduler/detail/job.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <vector>

struct ev_async;

namespace evco::detail {

/// Runs all loops of a runtime on one thread and one libev loop, with a virtual clock.
///
/// Protocol: the runtime is quiescent after a libev iteration in which no job ran. The clock then
/// advances to the earliest deadline, provided that a `block_on` or the shutdown is waiting and no
/// `pause` is in effect. If there is no deadline and no IoWatcher either, only another thread can
/// wake a task; when none does within a real-time timeout, that is a deadlock.
class VirtualTime {
 public:
  using Loops = std::span<const std::unique_ptr<Loop>>;

  /// With a `seed`, ready tasks run in a pseudo-random order.
  explicit VirtualTime(std::optional<std::uint64_t> seed);
  ~VirtualTime();

  struct ev_loop* native_handle() const noexcept { return ev_.get(); }

  /// Runs `loops` until all have closed. `dump_tasks` supplies the text of a deadlock error.
  void run(Loops loops, const std::function<std::string()>& dump_tasks) noexcept;
  void shuffle(JobQueue& run_queue) noexcept;
  void add_main_task(MainTask& task) noexcept { main_tasks_.push_back(task); }
  void close() noexcept { ev_.reset(); }

  // From any thread.

  Clock::time_point now() const noexcept { return clock_.load(std::memory_order_relaxed); }
  void begin_shutdown() noexcept { is_shutting_down_.store(true); }
  void pause() noexcept { pause_count_.fetch_add(1); }
  void resume() noexcept;

 private:
  bool can_advance() const noexcept;
  /// Blocks until an event arrives. Returns false if the deadlock timeout expired first.
  bool wait_for_other_threads() noexcept;
  void report_deadlock(const std::function<std::string()>& dump_tasks) noexcept;

  EvLoopPtr ev_;
  std::unique_ptr<ev_async> resume_watcher_;
  std::optional<std::mt19937_64> random_engine_;
  std::vector<Job*> shuffle_buffer_;
  IntrusiveList<MainTask> main_tasks_;
  VirtualClock clock_;
  // Sequentially consistent, so that a task woken before `resume` runs before the clock advances.
  std::atomic<bool> is_shutting_down_ = false;
  std::atomic<int> pause_count_ = 0;
};

}  // namespace evco::detail
