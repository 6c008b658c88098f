#include <ev.h>
#include <evco/runtime/base/standard_error.h>
#include <evco/runtime/loop/detail/loop_group.h>
#include <evco/runtime/loop/detail/reactor.h>
#include <evco/runtime/loop/detail/virtual_time.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <new>
#include <stdexcept>
#include <utility>

namespace evco::detail {
namespace {

/// Fixed, so that runs are reproducible; nonzero, because a default time_point means "unset".
constexpr Clock::time_point kVirtualEpoch(std::chrono::hours(24));

struct LoopSummary {
  bool is_any_open = false;
  bool is_any_iteration_pending = false;
  bool has_watchers = false;
  std::uint64_t job_count = 0;
  Clock::time_point earliest_deadline = Clock::time_point::max();
};

LoopSummary summarize_loops(VirtualTime::Loops loops) noexcept {
  LoopSummary summary;
  for (const auto& loop : loops) {
    Scheduler& scheduler = get_scheduler(*loop);
    summary.is_any_open |= !loop->stopped();
    summary.is_any_iteration_pending |= scheduler.is_iteration_pending();
    summary.has_watchers |= !get_reactor(scheduler).get_watchers().empty();
    summary.job_count += scheduler.jobs_run.get();
    summary.earliest_deadline =
        std::min(summary.earliest_deadline, scheduler.get_timers().get_earliest_deadline());
  }
  return summary;
}

/// Returns whether the program has a thread of its own besides the one that waits for the runtime.
bool has_other_application_threads() noexcept {
  try {
    int thread_count = 0;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/task")) {
      std::string name;
      std::ifstream(entry.path() / "comm") >> name;
      if (!name.starts_with("evco-")) ++thread_count;
    }
    return thread_count > 1;
  } catch (const std::exception&) {
    return true;
  }
}

}  // namespace

MainTask::MainTask(std::exception_ptr& deadlock_error) noexcept
    : fiber_(*Scheduler::current()->running()), deadlock_error_(deadlock_error) {
  VirtualTime* const virtual_time = get_reactor(fiber_.scheduler()).get_group().get_virtual_time();
  if (virtual_time != nullptr) virtual_time->add_main_task(*this);
}

VirtualTime::VirtualTime(std::optional<std::uint64_t> seed)
    : ev_(make_ev_loop()), resume_watcher_(std::make_unique<ev_async>()), clock_(kVirtualEpoch) {
  if (seed) random_engine_.emplace(*seed);
}

VirtualTime::~VirtualTime() = default;

void VirtualTime::resume() noexcept {
  pause_count_.fetch_sub(1);
  ev_async_send(ev_.get(), resume_watcher_.get());
}

bool VirtualTime::can_advance() const noexcept {
  return (!main_tasks_.empty() || is_shutting_down_.load()) && pause_count_.load() == 0;
}

void VirtualTime::run(Loops loops, const std::function<std::string()>& dump_tasks) noexcept {
  constexpr auto kIgnoreEvent = [](struct ev_loop*, ev_async*, int) {};
  ev_async_init(resume_watcher_.get(), kIgnoreEvent);
  ev_async_start(ev_.get(), resume_watcher_.get());
  set_thread_virtual_clock(&clock_);

  for (LoopSummary summary = summarize_loops(loops); summary.is_any_open;
       summary = summarize_loops(loops)) {
    const std::uint64_t previous_job_count = summary.job_count;
    const bool could_advance = can_advance();
    ev_run(ev_.get(), EVRUN_NOWAIT);
    summary = summarize_loops(loops);
    const bool is_quiescent = summary.is_any_open && !summary.is_any_iteration_pending &&
                              summary.job_count == previous_job_count;
    if (!is_quiescent || can_advance() != could_advance) continue;

    if (could_advance && summary.earliest_deadline != Clock::time_point::max()) {
      clock_.store(summary.earliest_deadline, std::memory_order_relaxed);
      ev_run(ev_.get(), EVRUN_NOWAIT);  // Fires the timers, whose I/O the next poll reports.
    } else if (!could_advance || summary.has_watchers) {
      ev_run(ev_.get(), EVRUN_ONCE);
    } else if (!wait_for_other_threads() && summarize_loops(loops).job_count == summary.job_count) {
      report_deadlock(dump_tasks);
    }
  }
  set_thread_virtual_clock(nullptr);
  ev_async_stop(ev_.get(), resume_watcher_.get());
}

bool VirtualTime::wait_for_other_threads() noexcept {
  constexpr double kTimeoutSeconds = 0.5;
  constexpr double kTimeoutSecondsWithThreads = 10;
  const auto wait_for_event = [this](double timeout_seconds) {
    constexpr auto kIgnoreEvent = [](struct ev_loop*, ev_timer*, int) {};
    ev_timer timer{};
    ev_timer_init(&timer, kIgnoreEvent, timeout_seconds, 0);
    ev_now_update(ev_.get());
    ev_timer_start(ev_.get(), &timer);
    ev_run(ev_.get(), EVRUN_ONCE);
    const bool has_event = ev_is_active(&timer);
    ev_timer_stop(ev_.get(), &timer);
    return has_event;
  };
  if (wait_for_event(kTimeoutSeconds)) return true;
  return has_other_application_threads() && wait_for_event(kTimeoutSecondsWithThreads);
}

void VirtualTime::report_deadlock(const std::function<std::string()>& dump_tasks) noexcept {
  std::exception_ptr error;
  try {
    throw std::runtime_error(
        "TestRuntime: deadlock: every task is waiting, with no timer or descriptor to wake one\n" +
        dump_tasks());
  } catch (...) {
    error = std::current_exception();
  }
  bool has_cancelled_task = false;
  main_tasks_.for_each([&](MainTask& task) {
    if (!task.deadlock_error_) task.deadlock_error_ = error;
    if (task.fiber_.cancelled()) return;
    task.fiber_.cancel();
    has_cancelled_task = true;
  });
  if (has_cancelled_task) return;
  // The tasks have ignored cancellation, so neither `block_on` nor the shutdown can return.
  write_to_stderr(describe_exception(error), std::chrono::seconds(1));
  std::abort();
}

void VirtualTime::shuffle(JobQueue& run_queue) noexcept {
  if (!random_engine_) return;
  try {
    shuffle_buffer_.clear();
    for (Job* job = run_queue.head; job != nullptr; job = job->next) shuffle_buffer_.push_back(job);
  } catch (const std::bad_alloc&) {
    return;
  }
  // Posted functions keep their positions, so only consecutive fibers are permuted. The algorithm
  // of std::shuffle is unspecified, and a seed must produce the same order with every library.
  std::size_t range_start = 0;
  for (std::size_t index = 0; index < shuffle_buffer_.size(); ++index) {
    if (shuffle_buffer_[index]->is_fiber()) {
      const std::size_t offset = (*random_engine_)() % (index - range_start + 1);
      std::swap(shuffle_buffer_[index], shuffle_buffer_[range_start + offset]);
    } else {
      range_start = index + 1;
    }
  }
  run_queue.take_all();
  for (Job* const job : shuffle_buffer_) run_queue.push(*job);
}

}  // namespace evco::detail
