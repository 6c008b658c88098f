#include <evco/runtime/loop/detail/load_meter.h>

#include <algorithm>
#include <cmath>

namespace evco::detail {
namespace {

constexpr Clock::duration kWindow = std::chrono::milliseconds(2);
constexpr std::chrono::duration<double> kDecayTimeConstant = std::chrono::milliseconds(50);

/// Returns the weight of older samples after `elapsed`.
double compute_decay(Clock::duration elapsed) { return std::exp(-elapsed / kDecayTimeConstant); }

/// Returns `average` updated with an interval of length `elapsed` that was busy for `busy`.
double update_average(double average, Clock::duration busy, Clock::duration elapsed) {
  if (elapsed <= Clock::duration::zero()) return average;
  const double share = static_cast<double>(busy.count()) / static_cast<double>(elapsed.count());
  return std::lerp(std::min(share, 1.0), average, compute_decay(elapsed));
}

}  // namespace

void LoadMeter::end_iteration(Clock::time_point now, Clock::duration spin_time) noexcept {
  const Clock::duration length = now - iteration_start_.load(std::memory_order_relaxed);
  const auto busy = static_cast<std::uint64_t>((length - spin_time).count());
  busy_ticks_.add(busy);
  if (now - window_start_.load(std::memory_order_relaxed) < kWindow) {
    window_busy_ticks_.add(busy);
    window_max_ticks_.set(std::max(window_max_ticks_.get(), busy));
  } else {
    const Clock::duration busy_duration(busy);
    const Reading reading = read_with_iteration(now, busy_duration);
    share_.store(reading.busy_share, std::memory_order_relaxed);
    delay_ticks_.store(static_cast<double>(reading.scheduling_delay.count()),
                       std::memory_order_relaxed);
    window_start_.store(now, std::memory_order_relaxed);
    window_busy_ticks_.set(0);
    window_max_ticks_.set(0);
  }
  iteration_start_.store({}, std::memory_order_relaxed);
}

LoadMeter::Reading LoadMeter::read(Clock::time_point now) const noexcept {
  return read_with_iteration(
      now, std::max(now - get_iteration_start().value_or(now), Clock::duration::zero()));
}

LoadMeter::Reading LoadMeter::read_with_iteration(Clock::time_point now,
                                                  Clock::duration iteration) const noexcept {
  const Clock::duration time_before_iteration = std::max(
      now - iteration - window_start_.load(std::memory_order_relaxed), Clock::duration::zero());
  // The window's earlier iterations all fell into its first kWindow. The loop was idle after that.
  const Clock::duration window = std::min(time_before_iteration, kWindow);
  double share = share_.load(std::memory_order_relaxed);
  share = update_average(share, Clock::duration(window_busy_ticks_.get()), window);
  share =
      update_average(share * compute_decay(time_before_iteration - window), iteration, iteration);
  const double delay = std::max(delay_ticks_.load(std::memory_order_relaxed),
                                static_cast<double>(window_max_ticks_.get()));
  const Clock::duration decayed_delay(
      static_cast<Clock::rep>(delay * compute_decay(time_before_iteration + iteration)));
  return {share, std::max(decayed_delay, iteration)};
}

std::optional<Clock::time_point> LoadMeter::get_iteration_start() const noexcept {
  const Clock::time_point start = iteration_start_.load();
  if (start == Clock::time_point()) return std::nullopt;
  return start;
}

}  // namespace evco::detail
