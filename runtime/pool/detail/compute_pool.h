#pragma once

#include <evco/runtime/base/intrusive_list.h>
#include <evco/runtime/loop/service.h>
#include <evco/runtime/pool/compute.h>
#include <evco/runtime/pool/detail/compute_worker.h>
#include <evco/runtime/pool/detail/event_count.h>

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace evco::detail {

/// The threads behind `run_compute`.
///
/// Protocol: a call is in `queue_` until a worker or a cancellation removes it. An idle worker
/// takes the oldest call, or else steals a branch from another worker, or else sleeps on
/// `idle_workers_`. The worker that took a call wakes its task, after all branches have ended.
class ComputePool final : public Service {
 public:
  /// Throws: std::system_error if no thread can be started.
  explicit ComputePool(ServiceContext& context);

  void add_call(ComputeCall& call) noexcept;
  /// Returns false if the call has started.
  bool remove_call(ComputeCall& call) noexcept;
  /// Makes each worker check whether its call is cancelled.
  void interrupt_workers() noexcept;

 private:
  void stop() noexcept override;
  void run_worker(std::size_t worker_index) noexcept;
  void run_call(ComputeWorker& worker, ComputeCall& call) noexcept;
  bool may_have_work() const noexcept;
  ComputeCall* try_take_call() noexcept;
  ComputeWorker::StolenBranch try_steal(std::size_t thief_index) noexcept;

  const ServiceContext& context_;
  EventCount idle_workers_;
  std::vector<std::unique_ptr<ComputeWorker>> workers_;
  std::mutex mutex_;
  IntrusiveList<ComputeCall> queue_;
  // Both are written under `mutex_`. Relaxed: a reader takes it first, or needs only a hint.
  std::atomic<bool> has_queued_calls_ = false;
  std::atomic<bool> is_stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace evco::detail
