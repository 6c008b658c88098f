#include <evco/net/server/dispatcher.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace evco {
namespace {

using std::chrono::milliseconds;

bool is_overutilized(double utilization, double min_utilization) {
  return utilization > 0.5 && utilization - min_utilization > 0.3;
}

/// The estimated utilization of a new connection, until the next measurement. With it, a burst
/// first fills the least utilized loop and is then distributed over all loops.
constexpr double kUtilizationPerPlacement = 0.01;

}  // namespace

Dispatcher::Dispatcher(Runtime& runtime, std::variant<Placement, PlacementFunction> placement,
                       std::span<const std::size_t> loops)
    : placement_(std::move(placement)) {
  if (const auto* function = std::get_if<PlacementFunction>(&placement_);
      function != nullptr && !*function) {
    throw std::invalid_argument("Dispatcher: placement (an empty function) must be callable");
  }
  for (const std::size_t index : loops) {
    Loop* const loop = &runtime.loop(index);
    if (!std::ranges::contains(loops_, loop)) loops_.push_back(loop);
  }
  for (std::size_t index = 0; loops.empty() && index < runtime.size(); ++index) {
    loops_.push_back(&runtime.loop(index));
  }
  utilizations_.reserve(loops_.size());  // So that a measurement cannot fail halfway.
}

LoadTicket Dispatcher::place(const Address& peer) {
  if (const auto* function = std::get_if<PlacementFunction>(&placement_)) {
    Loop& loop = (*function)(peer, loops_);
    if (&loop.runtime() == &loops_.front()->runtime()) return LoadTicket(loop);
    throw std::logic_error(
        "Dispatcher::place: the placement function must return a loop of the same Runtime");
  }
  const Placement placement = std::get<Placement>(placement_);
  if (placement == Placement::kLeastLoaded) measure_loops();
  const std::size_t selected_index = select_loop_index(placement);
  next_index_ = (selected_index + 1) % loops_.size();
  if (!utilizations_.empty()) utilizations_[selected_index] += kUtilizationPerPlacement;
  return LoadTicket(*loops_[selected_index]);
}

void Dispatcher::measure_loops() {
  // Measure between bursts: during one, accepting inflates the utilization of the accepting loop.
  constexpr milliseconds kBurstGap(100);
  constexpr milliseconds kMaxMeasurementAge(1000);
  const Clock::time_point now = Clock::now();
  if (now - std::exchange(last_placement_time_, now) < kBurstGap &&
      now - last_measurement_time_ < kMaxMeasurementAge)
    return;
  last_measurement_time_ = now;
  utilizations_.clear();
  for (const Loop* loop : loops_) utilizations_.push_back(loop->stats().busy_share);
  const auto [min_utilization, max_utilization] = std::ranges::minmax(utilizations_);
  if (!is_overutilized(max_utilization, min_utilization)) utilizations_.clear();
}

std::size_t Dispatcher::select_loop_index(Placement placement) const {
  if (placement == Placement::kRoundRobin) return next_index_;
  const double min_utilization = utilizations_.empty() ? 0 : std::ranges::min(utilizations_);
  std::size_t best_index = next_index_;
  std::uint64_t min_count = UINT64_MAX;
  for (std::size_t step = 0; step < loops_.size(); ++step) {
    const std::size_t index = (next_index_ + step) % loops_.size();
    if (!utilizations_.empty() && is_overutilized(utilizations_[index], min_utilization)) continue;
    const std::uint64_t count =
        loops_[index]->counters().connections.load(std::memory_order_relaxed);
    if (count < min_count) {
      min_count = count;
      best_index = index;
    }
  }
  return best_index;
}

}  // namespace evco
