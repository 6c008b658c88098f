#include <evco/runtime/base/assert.h>
#include <evco/runtime/loop/detail/loop_group.h>
#include <evco/runtime/loop/detail/reactor.h>
#include <evco/runtime/loop/loop.h>

#include <algorithm>

namespace evco {

Loop::Loop(std::unique_ptr<detail::Reactor> reactor) noexcept
    : LoopBase(reactor->get_scheduler()), reactor_(std::move(reactor)) {
  EVCO_ASSERT(static_cast<void*>(static_cast<LoopBase*>(this)) == this,
              "get_scheduler requires LoopBase at offset 0");
  scheduler_.set_loop(*this);
}

Loop::~Loop() = default;

Runtime& Loop::runtime() const noexcept { return reactor_->get_group().get_runtime(); }
struct ev_loop* Loop::native_handle() const noexcept { return reactor_->native_handle(); }
bool Loop::stopped() const noexcept { return scheduler_.is_closed(); }
Clock::time_point Loop::now() const noexcept { return reactor_->now(); }
Clock::time_point Loop::get_cached_time() const noexcept { return reactor_->get_cached_time(); }
std::shared_ptr<Loop> Loop::get_shared_ptr() noexcept {
  return {reactor_->get_group().shared_from_this(), this};
}
void Loop::report_error(const std::exception_ptr& error, const char* task_name) const noexcept {
  reactor_->get_group().report_error(error, task_name);
}

LoopStats Loop::stats() const noexcept {
  const detail::LoadMeter& meter = reactor_->get_load_meter();
  // Load is measured in real time, which must not influence a run on virtual time.
  const bool is_virtual = reactor_->get_group().get_virtual_time() != nullptr;
  const detail::LoadMeter::Reading load =
      is_virtual ? detail::LoadMeter::Reading{} : meter.read(std::chrono::steady_clock::now());
  const std::uint64_t run_count = scheduler_.jobs_run.get();
  return {
      .connections = counters_.connections.load(std::memory_order_relaxed),
      .tasks = scheduler_.tasks.get(),
      .queue_depth = std::max(scheduler_.jobs_queued.get(), run_count) - run_count,
      .busy_share = load.busy_share,
      .scheduling_delay = load.scheduling_delay,
      .busy_time = is_virtual ? Clock::duration() : meter.get_busy_time(),
      .wake_ups = reactor_->get_wakeup_count(),
      .bytes_received = counters_.bytes_received.get(),
      .bytes_sent = counters_.bytes_sent.get(),
      .migrations = counters_.migrations.get(),
  };
}

ServiceContext& Loop::get_service_context() const noexcept { return reactor_->get_group(); }

bool Loop::post_job(detail::Job& job) noexcept {
  return reactor_->accepts_posts() && !reactor_->get_group().is_inherited() &&
         scheduler_.submit(job);
}

bool Loop::dispatch_job(detail::Job& job) noexcept {
  if (!reactor_->get_group().is_loop_thread(*this)) return post_job(job);
  if (!reactor_->accepts_posts()) return false;
  // Under virtual time, the caller may be on another loop of the same thread.
  detail::Scheduler* const caller_scheduler = detail::Scheduler::current();
  detail::Scheduler::set_current(&scheduler_);
  job.run();
  detail::Scheduler::set_current(caller_scheduler);
  return true;
}

namespace detail {}  // namespace detail
}  // namespace evco
