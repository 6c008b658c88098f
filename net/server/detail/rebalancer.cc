#include <evco/net/server/detail/rebalancer.h>

#include <algorithm>
#include <chrono>
#include <utility>

namespace evco::detail {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kPeriod(50);
/// Utilization reflects a move only after this time, during which neither loop moves connections.
constexpr milliseconds kCooldownTime(200);
constexpr int kMinImbalancedPeriods = 2;

constexpr double kMinTimedUtilization = 0.5;
constexpr double kOverloadUtilization = 0.7;
constexpr double kSaturationUtilization = 0.92;
constexpr double kMinImbalance = 0.3;

}  // namespace

double compute_imbalance(LoopLoad source, LoopLoad target) noexcept {
  if (source.utilization < kOverloadUtilization) return 0;
  if (source.utilization - target.utilization >= kMinImbalance)
    return source.utilization - target.utilization;
  // Utilization saturates at 1. Beyond that, the number of active connections measures overload.
  const double surplus = source.connections - target.connections;
  if (source.utilization < kSaturationUtilization || surplus < 1.5 ||
      surplus < 0.4 * source.connections)
    return 0;
  return source.utilization * surplus / source.connections;
}

bool is_move_beneficial(double share, double imbalance) noexcept {
  return share <= 0.75 * imbalance;
}

Rebalancer::Rebalancer(std::span<const std::size_t> loops, UtilizationSource get_utilization,
                       TimeSource get_time)
    : get_utilization_(std::move(get_utilization)),
      get_time_(std::move(get_time)),
      loop_states_(std::ranges::max(loops) + 1) {
  for (const std::size_t loop : loops) {
    loop_states_[loop].loop = loop;
    loop_states_[loop].is_enabled = true;
  }
}

void Rebalancer::begin_requests(std::size_t loop_index, Usage& usage) noexcept {
  if (loop_index < loop_states_.size() && loop_states_[loop_index].is_timing)
    usage.request_start = get_time_();
}

std::optional<std::size_t> Rebalancer::end_requests(std::size_t loop_index,
                                                    Clock::time_point iteration_start, Usage& usage,
                                                    bool may_move) noexcept {
  if (loop_index >= loop_states_.size() || !loop_states_[loop_index].is_enabled)
    return std::nullopt;
  LoopState& state = loop_states_[loop_index];
  if (iteration_start - state.period_start >= kPeriod) update_period(state, iteration_start);
  if (usage.request_start == Clock::time_point()) return std::nullopt;

  if (usage.period != state.period) {
    usage.previous_seconds = usage.period + 1 == state.period ? usage.seconds : 0;
    usage.seconds = 0;
    usage.period = state.period;
  }
  // A request that began in an earlier iteration was suspended, which is not load.
  const Clock::time_point start = std::max(std::exchange(usage.request_start, {}), iteration_start);
  const double seconds = std::chrono::duration<double>(get_time_() - start).count();
  state.squared_seconds += seconds * (2 * usage.seconds + seconds);
  state.seconds += seconds;
  usage.seconds += seconds;

  if (state.target == nullptr || !may_move) return std::nullopt;
  const double share = std::max(usage.previous_seconds, usage.seconds) * state.share_per_second;
  if (share < state.min_share || !is_move_beneficial(share, state.imbalance)) return std::nullopt;
  state.imbalance -= 2 * share;
  for (LoopState* participant : {&state, state.target}) {
    participant->cooldown_deadline.store(iteration_start + kCooldownTime,
                                         std::memory_order_relaxed);
  }
  return state.target->loop;
}

void Rebalancer::update_period(LoopState& state, Clock::time_point now) noexcept {
  const bool was_timed = state.squared_seconds > 0;
  const LoopLoad load = {
      .utilization = get_utilization_(state.loop),
      .connections = was_timed ? state.seconds * state.seconds / state.squared_seconds : 0};
  state.connections.store(load.connections, std::memory_order_relaxed);
  state.target = nullptr;
  if (was_timed && now >= state.cooldown_deadline.load(std::memory_order_relaxed)) {
    plan_moves(state, load, now);
  } else {
    state.imbalanced_period_count = 0;
  }
  state.is_timing = load.utilization >= kMinTimedUtilization;
  state.period_start = now;
  ++state.period;
  state.seconds = state.squared_seconds = 0;
}

void Rebalancer::plan_moves(LoopState& state, LoopLoad load, Clock::time_point now) noexcept {
  LoopState* best_target = nullptr;
  state.imbalance = 0;
  for (LoopState& other : loop_states_) {
    if (!other.is_enabled || &other == &state) continue;
    if (now < other.cooldown_deadline.load(std::memory_order_relaxed)) continue;
    const double connections = other.connections.load(std::memory_order_relaxed);
    // A loop that is busy with other work has no connection count; do not treat it as idle.
    const double imbalance =
        compute_imbalance(load, {.utilization = get_utilization_(other.loop),
                                 .connections = connections > 0 ? connections : load.connections});
    if (imbalance <= state.imbalance) continue;
    state.imbalance = imbalance;
    best_target = &other;
  }
  state.imbalanced_period_count = best_target != nullptr ? state.imbalanced_period_count + 1 : 0;
  if (state.imbalanced_period_count < kMinImbalancedPeriods) return;
  state.target = best_target;
  state.share_per_second = load.utilization / state.seconds;
  // Moving nearly idle connections would not reduce the imbalance.
  state.min_share = std::min(load.utilization / load.connections / 4, state.imbalance / 64);
}

}  // namespace evco::detail
