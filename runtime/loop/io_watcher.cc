#include <ev.h>
#include <evco/runtime/io_watcher.h>
#include <evco/runtime/loop/detail/ev_loop.h>
#include <evco/runtime/loop/detail/reactor.h>

#include <new>

namespace evco {

// The `data` field of an active watcher's ev_io points to its Reactor.

ev_io& IoWatcher::get_ev_io() noexcept {
  static_assert(sizeof(ev_io) <= sizeof(ev_io_bytes));
  return *std::launder(reinterpret_cast<ev_io*>(ev_io_bytes.data()));
}

void IoWatcher::watch(Loop& loop, int descriptor, IoEvents events) noexcept {
  if (events == events_ && linked() && descriptor == get_ev_io().fd) return;
  unwatch();
  if (events == IoEvents{}) return;
  detail::Reactor& reactor = detail::get_reactor(loop);
  EVCO_ASSERT(reactor.get_scheduler().is_current_or_closed(),
              "IoWatcher::watch was called outside its loop's thread");
  events_ = events;
  reactor.get_watchers().push_back(*this);
  auto* const io = new (ev_io_bytes.data()) ev_io;
  ev_io_init(io, dispatch, descriptor, (events.read ? EV_READ : 0) | (events.write ? EV_WRITE : 0));
  io->data = &reactor;
  ev_io_start(reactor.native_handle(), io);
}

void IoWatcher::unwatch() noexcept {
  if (!linked()) return;
  unlink();
  events_ = {};
  ev_io& io = get_ev_io();
  ev_io_stop(static_cast<detail::Reactor*>(io.data)->native_handle(), &io);
}

void IoWatcher::detach(Loop& loop, int descriptor) noexcept {
  struct ev_loop* const ev = detail::get_reactor(loop).native_handle();
  if (descriptor >= 0 && ev != nullptr) detail::remove_from_epoll_set(ev, descriptor);
}

void IoWatcher::dispatch(struct ev_loop* /*loop*/, ev_io* io, int events) noexcept {
  auto& watcher = static_cast<IoWatcher&>(*reinterpret_cast<detail::EvIoStorage*>(io));
  detail::Scheduler& scheduler = static_cast<detail::Reactor*>(io->data)->get_scheduler();
  detail::Scheduler::set_current(&scheduler);
  if ((events & EV_ERROR) != 0) watcher.unwatch();
  // libev dispatches in the reverse of the kernel's order. Appending to the run queue would serve
  // the oldest event last, which doubles the worst-case latency.
  scheduler.wake_to_front([&watcher, events] {
    watcher.on_ready({.read = (events & EV_READ) != 0, .write = (events & EV_WRITE) != 0});
  });
}

}  // namespace evco
