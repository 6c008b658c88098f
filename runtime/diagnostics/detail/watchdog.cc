#include <evco/runtime/base/detail/error_log.h>
#include <evco/runtime/base/standard_error.h>
#include <evco/runtime/diagnostics/detail/task_dump.h>
#include <evco/runtime/diagnostics/detail/watchdog.h>
#include <evco/runtime/loop/detail/reactor.h>

#include <algorithm>
#include <functional>
#include <string>
#include <system_error>

namespace evco::detail {

using std::chrono::steady_clock;

Watchdog::Watchdog(ServiceContext& context)
    : group_(LoopGroup::from_context(context)), samples_(context.get_loop_count()) {
  try {
    thread_ = std::jthread(std::bind_front(&Watchdog::run, this));
  } catch (const std::system_error& error) {
    throw std::system_error(error.code(), "Runtime: create the watchdog thread");
  }
}

void Watchdog::stop() noexcept { thread_ = {}; }

void Watchdog::unpark() noexcept {
  const std::lock_guard guard(mutex_);
  group_.set_parked_observer(nullptr);
  has_update_ = true;
  update_condition_.notify_one();
}

void Watchdog::begin_shutdown() noexcept {
  const std::lock_guard guard(mutex_);
  if (shutdown_count_++ > 0) return;
  shutdown_deadline_ = group_.get_options().slow_shutdown_threshold.after(steady_clock::now());
  has_update_ = true;
  update_condition_.notify_one();
}

void Watchdog::end_shutdown() noexcept {
  const std::lock_guard guard(mutex_);
  if (--shutdown_count_ == 0) shutdown_deadline_ = Clock::time_point::max();
}

template <std::invocable MakeText>
void Watchdog::report(MakeText make_text) const noexcept {
  try {
    const std::string text = make_text();
    if (group_.get_options().on_stall) return group_.get_options().on_stall(text);
    write_to_stderr("evco: " + text, std::chrono::seconds(1));
  } catch (...) {
    group_.report_error(std::current_exception());
  }
}

void Watchdog::run(const std::stop_token& stop_token) noexcept {
  group_.register_thread("evco-watchdog");
  const Delay stall_threshold = group_.get_options().stall_threshold;
  const Delay sample_period =
      std::max<Clock::duration>(stall_threshold.length() / 8, std::chrono::milliseconds(1));
  std::unique_lock lock(mutex_);
  while (!stop_token.stop_requested()) {
    if (steady_clock::now() >= shutdown_deadline_) {
      shutdown_deadline_ = Clock::time_point::max();
      lock.unlock();
      report([this] {
        return "shutdown is still waiting for these tasks:\n" + dump_tasks(group_, kDumpTimeout);
      });
      lock.lock();
      continue;
    }
    // Not `max()`: libstdc++ may convert it to the system clock, which overflows into the past.
    Clock::time_point next_sample_time = steady_clock::now() + std::chrono::days(1);
    if (!stall_threshold.is_forever()) {
      group_.set_parked_observer(this);
      lock.unlock();
      const bool is_active = sample_loops();
      if (!is_active) log_omitted_error_count();  // A burst of errors has ended.
      lock.lock();
      if (is_active) group_.set_parked_observer(nullptr);
      if (!group_.has_parked_observer())
        next_sample_time = std::min(next_sample_time, sample_period.after(steady_clock::now()));
    }
    has_update_ = false;
    update_condition_.wait_until(lock, stop_token, std::min(next_sample_time, shutdown_deadline_),
                                 [this] { return has_update_; });
  }
  group_.set_parked_observer(nullptr);
}

bool Watchdog::sample_loops() noexcept {
  bool is_active = false;
  for (const auto& loop : group_.get_loops()) {
    const std::optional<Clock::time_point> iteration_start =
        get_reactor(*loop).get_load_meter().get_iteration_start();
    const std::uint64_t job_count = get_scheduler(*loop).jobs_run.get();
    const Clock::time_point now = steady_clock::now();
    Sample& previous = samples_[loop->index()];
    is_active = is_active || iteration_start || job_count != previous.job_count;
    const Clock::duration stall_time = now - previous.first_sample_time;
    if (iteration_start != previous.iteration_start || job_count != previous.job_count) {
      previous = {job_count, iteration_start.value_or(Clock::time_point()), now};
    } else if (!previous.is_reported &&
               stall_time >= group_.get_options().stall_threshold.length()) {
      previous.is_reported = true;
      report([&] { return describe_stalled_loop(*loop, stall_time); });
    }
  }
  return is_active;
}

}  // namespace evco::detail
