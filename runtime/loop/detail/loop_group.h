#pragma once

#include <evco/runtime/base/cpu.h>
#include <evco/runtime/base/detail/process_state.h>
#include <evco/runtime/loop/detail/ev_loop.h>
#include <evco/runtime/loop/detail/service_registry.h>
#include <evco/runtime/loop/detail/virtual_time.h>
#include <evco/runtime/loop/loop.h>
#include <evco/runtime/loop/service.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace evco::detail {

/// A thread that monitors the loops, and parks while all of them are idle.
class ActivityObserver {
 public:
  /// Called by a loop that starts an iteration while this observer is parked.
  virtual void unpark() noexcept = 0;

 protected:
  ~ActivityObserver() = default;
};

/// The loops of one Runtime, and the state that they share. Streams and handles may keep it in
/// memory after the Runtime is destroyed, when it holds no thread and no descriptor.
///
/// `outstanding_work_count_` has one unit for each loop that is not both stopping and out of tasks,
/// and one for each spawned task that is in transit to its loop.
///
/// Shutdown protocol:
///  1. `request_stop` queues a stop job on each loop.
///  2. That job cancels the loop's tasks. A task that is spawned later starts cancelled.
///  3. A stopping loop with no tasks releases its unit, and takes it again if a task arrives.
///  4. Releasing the last unit is final: `try_add_work` fails, so no more tasks start. A close job
///     is queued on each loop. A task therefore never finds a loop of its runtime closed.
///  5. After the close job, `post` is rejected. The loop runs its queued jobs and hooks, stops its
///     timers and watchers, and last closes its RemoteQueue. Its thread then exits.
///  6. RuntimeCore joins the loop threads and calls `release_resources`, which stops the services,
///     newest first, and destroys the libev loops.
///  7. The Runtime's destructor calls `disable_error_handler`. Later errors go to stderr.
/// No step allocates.
class LoopGroup final : public ServiceContext, public std::enable_shared_from_this<LoopGroup> {
 public:
  /// `virtual_time` may be null.
  ///
  /// Throws: std::system_error if a descriptor cannot be created.
  LoopGroup(Runtime& runtime, RuntimeOptions options, std::unique_ptr<VirtualTime> virtual_time);
  ~LoopGroup();

  static LoopGroup& from_context(ServiceContext& context) noexcept {
    return static_cast<LoopGroup&>(context);
  }
  static const LoopGroup& from_context(const ServiceContext& context) noexcept {
    return static_cast<const LoopGroup&>(context);
  }

  Runtime& get_runtime() const noexcept { return runtime_; }
  std::span<const std::unique_ptr<Loop>> get_loops() const noexcept { return loops_; }
  /// Returns the loops in round-robin order.
  Loop& select_next_loop() noexcept;
  VirtualTime* get_virtual_time() const noexcept { return virtual_time_.get(); }
  ServiceRegistry& get_services() noexcept { return services_; }

  /// Returns whether this is the child of a `fork`, in which the group's threads do not exist.
  bool is_inherited() const noexcept { return fork_generation_ != get_fork_generation(); }
  /// Returns whether `register_thread` was called on the calling thread.
  bool is_current_thread_registered() const noexcept;
  /// Returns whether the calling thread is the one that runs `loop`, a loop of this group.
  bool is_loop_thread(const Loop& loop) const noexcept;

  /// Null while the observer is not parked.
  void set_parked_observer(ActivityObserver* observer) noexcept {
    parked_observer_.store(observer);
  }
  bool has_parked_observer() const noexcept { return parked_observer_.load() != nullptr; }
  void notify_activity() const noexcept {
    if (ActivityObserver* const observer = parked_observer_.load()) [[unlikely]]
      observer->unpark();
  }

  /// Step 1. Call it at most once.
  void request_stop() noexcept;
  /// Returns false from step 4 on.
  bool try_add_work() noexcept;
  void finish_work() noexcept;
  /// Step 6.
  void release_resources() noexcept;
  /// Step 7.
  void disable_error_handler() noexcept {
    is_error_handler_enabled_.store(false, std::memory_order_relaxed);
  }

 private:
  friend class evco::ServiceContext;

  void call_error_handler(const std::exception_ptr& error, const char* task_name) const noexcept;
  void set_as_thread_owner(std::string_view thread_name) const noexcept;

  Runtime& runtime_;
  const RuntimeOptions options_;
  const std::uint32_t fork_generation_ = get_fork_generation();
  const std::unique_ptr<VirtualTime> virtual_time_;
  std::vector<EvLoopPtr> ev_loops_;
  std::vector<Scheduler*> schedulers_;
  std::vector<std::unique_ptr<Loop>> loops_;
  ServiceRegistry services_;
  // Sequentially consistent, as is LoadMeter's iteration start: either a parking observer sees the
  // iteration, or the iteration sees the observer.
  std::atomic<ActivityObserver*> parked_observer_ = nullptr;
  std::atomic<bool> is_error_handler_enabled_ = true;  // Relaxed: it publishes no other data.

  // Relaxed: the loops' queues order all other data.
  alignas(kCacheLine) std::atomic<std::size_t> outstanding_work_count_ = 0;
  std::atomic<std::size_t> next_loop_index_ = 0;
};

}  // namespace evco::detail
