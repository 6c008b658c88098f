#pragma once

#include <evco/runtime/base/detail/posix_semaphore.h>
#include <evco/runtime/base/intrusive_list.h>
#include <evco/runtime/loop/service.h>
#include <evco/runtime/pool/blocking.h>

#include <list>
#include <mutex>
#include <thread>
#include <vector>

namespace evco::detail {

/// The threads behind `run_blocking`.
///
/// Protocol:
///  1. A call is in `queue_` until a worker or a cancellation removes it.
///  2. A worker that finds the queue empty pushes itself onto `idle_workers_` and waits. Whoever
///     pops it posts its semaphore exactly once.
///  3. `add_call` pops the most recently idle worker, so that surplus workers reach their idle
///     timeout under a light load. If none is idle, it starts one, up to the limit.
///  4. A worker that times out while still idle moves to `exited_workers_`. The next worker to do
///     so, or `stop`, joins it.
/// `mutex_` guards all of these lists.
class BlockingPool final : public Service {
 public:
  explicit BlockingPool(ServiceContext& context);

  /// Throws: std::system_error or std::bad_alloc if there is no worker and none can be started.
  void add_call(BlockingCall& call);
  /// Returns false if the call has started.
  bool remove_call(BlockingCall& call) noexcept;

 private:
  struct Worker {
    PosixSemaphore wakeup;
    bool should_spin = false;  // Only for the worker's own thread.
    std::jthread thread;
  };
  using Workers = std::list<Worker>;

  void stop() noexcept override;
  void start_worker();
  void run_worker(Workers::iterator worker) noexcept;
  /// Returns false if the idle timeout expired before `worker` was woken.
  bool wait_for_wakeup(Worker& worker) const noexcept;
  /// Step 4. Returns false if another thread has popped `worker`.
  bool try_retire_worker(Workers::iterator worker) noexcept;

  ServiceContext& context_;
  const bool has_spare_cpu_;
  std::mutex mutex_;
  IntrusiveList<BlockingCall> queue_;
  std::vector<Worker*> idle_workers_;  // Has capacity for all of `workers_`.
  Workers workers_;
  Workers exited_workers_;
  bool is_stopping_ = false;
};

}  // namespace evco::detail
