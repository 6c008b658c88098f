#pragma once

#include <evco/runtime/diagnostics/detail/watchdog.h>
#include <evco/runtime/loop/detail/loop_group.h>

#include <cstddef>
#include <latch>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

namespace evco::detail {

/// Starts and joins the threads that run a LoopGroup, which describes the shutdown protocol.
///
/// Startup protocol: each thread waits on `start_latch_`, which is released after the last thread
/// has been created. If creating one fails, the others exit without having run their loops.
class RuntimeCore {
 public:
  /// Throws: std::invalid_argument for an invalid option; std::system_error if a descriptor or a
  /// thread cannot be created.
  RuntimeCore(Runtime& runtime, RuntimeOptions options, std::unique_ptr<VirtualTime> virtual_time);

  /// Stops the runtime and waits for it. Returns false if that is impossible: in the child of a
  /// `fork`, or during an `exit` on one of its threads. The caller must then call `abandon`.
  bool try_stop_for_destruction() noexcept;
  /// Marks this object as allocated for the rest of the process.
  void abandon() noexcept;

  LoopGroup& get_group() const noexcept { return *group_; }

  void request_stop() noexcept;
  /// Precondition: the calling thread is not registered with the group, or in an iteration.
  void stop_and_wait() noexcept;

 private:
  void start_threads();
  void run_thread(const std::stop_token& startup_failure, std::size_t index) noexcept;
  /// Returns the adopted loop's reactor if the calling thread runs it, and otherwise null.
  Reactor* get_current_adopted_reactor() const noexcept;

  const std::shared_ptr<LoopGroup> group_;
  Watchdog& watchdog_;
  std::latch start_latch_{1};
  std::vector<std::jthread> threads_;
  std::once_flag stop_once_;
  std::once_flag join_once_;
  RuntimeCore* next_abandoned_ = nullptr;
};

}  // namespace evco::detail
