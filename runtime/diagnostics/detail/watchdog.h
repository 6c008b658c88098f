#pragma once

#include <evco/runtime/base/clock.h>
#include <evco/runtime/loop/detail/loop_group.h>
#include <evco/runtime/loop/service.h>

#include <concepts>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

namespace evco::detail {

/// The thread that reports stalls and slow shutdowns.
///
/// Protocol: it samples the loops periodically while any of them is active. Before each sample it
/// registers as the group's parked observer, and it stays so, with no timer, if the sample shows no
/// activity; the next iteration of any loop then calls `unpark`. `mutex_` guards the shutdown
/// fields and `has_update_`, and is not held during a report.
class Watchdog final : public Service, private ActivityObserver {
 public:
  /// Throws: std::system_error if the thread cannot be created.
  explicit Watchdog(ServiceContext& context);

  /// These enclose a shutdown, which is reported if it is slow. Calls nest. From any thread.
  void begin_shutdown() noexcept;
  void end_shutdown() noexcept;

 private:
  struct Sample {
    std::uint64_t job_count = 0;
    Clock::time_point iteration_start;
    Clock::time_point first_sample_time;
    bool is_reported = false;
  };

  void stop() noexcept override;
  void unpark() noexcept override;

  void run(const std::stop_token& stop_token) noexcept;
  /// Reports new stalls. Returns whether any loop has been active since the last call.
  bool sample_loops() noexcept;
  template <std::invocable MakeText>
  void report(MakeText make_text) const noexcept;

  LoopGroup& group_;
  std::vector<Sample> samples_;
  std::mutex mutex_;
  std::condition_variable_any update_condition_;
  Clock::time_point shutdown_deadline_ = Clock::time_point::max();
  int shutdown_count_ = 0;
  bool has_update_ = false;
  std::jthread thread_;
};

}  // namespace evco::detail
