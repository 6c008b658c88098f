#pragma once

#include <evco/runtime/base/clock.h>
#include <evco/runtime/base/spin_lock.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace evco::detail {

struct LoopLoad {
  double utilization = 0;
  /// The effective number of connections, weighted by their processing time. It is nearly 1 if one
  /// connection takes nearly all of the time.
  double connections = 0;
};

/// Returns the fraction of a loop's time by which the load of `source` exceeds that of `target`, or
/// zero if it is below the threshold. Moving half of that load equalizes the two.
double compute_imbalance(LoopLoad source, LoopLoad target) noexcept;

/// Whether moving a connection that uses `share` of a loop's time reduces `imbalance` enough. A
/// heavier connection would overload the target and be moved back.
bool is_move_beneficial(double share, double imbalance) noexcept;

/// Decides when a server's connections move to another loop. Each loop updates its state every
/// 50 ms from within its requests, so there is no timer and an idle server does no work. Only a
/// loop with high utilization times its requests.
///
/// Protocol: each LoopState is written by its own loop, except for `cooldown_deadline`. Other loops
/// read only its constant and atomic members.
class Rebalancer {
 public:
  using UtilizationSource = std::move_only_function<double(std::size_t loop_index) const>;
  using TimeSource = std::move_only_function<Clock::time_point() const>;

  /// One connection's processing time.
  struct Usage {
    Clock::time_point request_start;  // Unset unless a request is being timed.
    std::uint64_t period = 0;
    double seconds = 0;           // In `period`.
    double previous_seconds = 0;  // In the period before it.
  };

  /// Balances among the loops with these indexes. `get_utilization` is called on any of them.
  Rebalancer(std::span<const std::size_t> loops, UtilizationSource get_utilization,
             TimeSource get_time = Clock::now);

  // Only on the connection's loop, whose index is `loop_index`.

  void begin_requests(std::size_t loop_index, Usage& usage) noexcept;
  /// Returns the index of the loop to move to, if any.
  std::optional<std::size_t> end_requests(std::size_t loop_index, Clock::time_point iteration_start,
                                          Usage& usage, bool may_move) noexcept;

 private:
  struct alignas(kCacheLine) LoopState {
    std::size_t loop = 0;
    bool is_enabled = false;

    // Relaxed: other loops use these only as estimates.
    std::atomic<double> connections = 0;
    std::atomic<Clock::time_point> cooldown_deadline{};

    Clock::time_point period_start;
    std::uint64_t period = 1;
    bool is_timing = false;
    int imbalanced_period_count = 0;
    double seconds = 0;
    double squared_seconds = 0;

    // The planned moves for this period.
    LoopState* target = nullptr;
    double imbalance = 0;
    double share_per_second = 0;
    double min_share = 0;
  };

  void update_period(LoopState& state, Clock::time_point now) noexcept;
  void plan_moves(LoopState& state, LoopLoad load, Clock::time_point now) noexcept;

  UtilizationSource get_utilization_;
  TimeSource get_time_;
  std::vector<LoopState> loop_states_;  // By loop index.
};

}  // namespace evco::detail
