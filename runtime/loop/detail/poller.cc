#include <evco/runtime/base/errors.h>
#include <evco/runtime/loop/detail/poller.h>
#include <sys/eventfd.h>

namespace evco::detail {
namespace {

Descriptor create_event_descriptor() {
  Descriptor descriptor(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!descriptor) throw_errno("Runtime: create a loop's eventfd");
  return descriptor;
}

}  // namespace

Poller::Poller(struct ev_loop* ev, Callback on_iteration, void* context)
    : ev_(ev),
      on_iteration_(on_iteration),
      context_(context),
      barrier_descriptor_(create_event_descriptor()) {
  // libev aborts the process if it cannot create the descriptor for ev_async, so probe first.
  create_event_descriptor();

  constexpr auto kIgnoreEvent = [](struct ev_loop*, auto*, int) {};
  constexpr auto kRunIteration = [](struct ev_loop*, ev_check* watcher, int) {
    const Poller& poller = *static_cast<Poller*>(watcher->data);
    poller.on_iteration_(poller.context_);
  };
  constexpr auto kCompleteBarrier = [](struct ev_loop*, ev_io* watcher, int) {
    static_cast<Poller*>(watcher->data)->complete_barrier();
  };
  ev_async_init(&wakeup_, kIgnoreEvent);
  ev_timer_init(&wakeup_timer_, kIgnoreEvent, 0, 0);
  ev_idle_init(&idle_, kIgnoreEvent);
  ev_check_init(&iteration_, kRunIteration);
  ev_io_init(&barrier_, kCompleteBarrier, barrier_descriptor_.get(), EV_READ);
  iteration_.data = barrier_.data = this;
  ev_set_priority(&iteration_, EV_MINPRI);
  ev_set_priority(&idle_, EV_MINPRI);

  // These three must not keep an adopted loop's ev_run from returning.
  ev_async_start(ev_, &wakeup_);
  ev_unref(ev_);
  ev_check_start(ev_, &iteration_);
  ev_unref(ev_);
  ev_io_start(ev_, &barrier_);
  ev_unref(ev_);
}

Poller::~Poller() {
  set_keep_alive(false);
  ev_ref(ev_);
  ev_async_stop(ev_, &wakeup_);
  ev_ref(ev_);
  ev_check_stop(ev_, &iteration_);
  ev_ref(ev_);
  ev_io_stop(ev_, &barrier_);
  ev_timer_stop(ev_, &wakeup_timer_);
  ev_idle_stop(ev_, &idle_);
}

void Poller::arm_wakeup_timer(Clock::time_point deadline, Clock::time_point now) noexcept {
  if (deadline == Clock::time_point::max()) return ev_timer_stop(ev_, &wakeup_timer_);
  // An early wake-up costs one empty iteration, which is cheaper than rearming every time.
  if (ev_is_active(&wakeup_timer_) && wakeup_deadline_ <= deadline) return;
  wakeup_deadline_ = deadline;
  ev_timer_stop(ev_, &wakeup_timer_);
  ev_now_update(ev_);  // libev counts from its cached time.
  ev_timer_set(&wakeup_timer_, std::chrono::duration<double>(deadline - now).count(), 0);
  ev_timer_start(ev_, &wakeup_timer_);
}

void Poller::set_keep_alive(bool keep_alive) noexcept {
  if (std::exchange(keeps_alive_, keep_alive) == keep_alive) return;
  keep_alive ? ev_ref(ev_) : ev_unref(ev_);
}

void Poller::start_barrier(Clock::time_point now) noexcept {
  if (pending_barrier_) return;
  pending_barrier_ = now;
  eventfd_write(barrier_descriptor_.get(), 1);
}

void Poller::complete_barrier() noexcept {
  eventfd_t value = 0;
  eventfd_read(barrier_descriptor_.get(), &value);
  completed_barrier_ = std::exchange(pending_barrier_, std::nullopt);
}

}  // namespace evco::detail
