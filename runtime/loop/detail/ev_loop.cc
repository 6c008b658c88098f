#include <ev.h>
#include <evco/runtime/base/errors.h>
#include <evco/runtime/loop/detail/ev_loop.h>
#include <sys/epoll.h>

namespace evco::detail {

void EvLoopDeleter::operator()(struct ev_loop* loop) const noexcept { ev_loop_destroy(loop); }

EvLoopPtr make_ev_loop() {
  EvLoopPtr loop(ev_loop_new(static_cast<unsigned>(EVBACKEND_EPOLL) | EVFLAG_NOENV));
  if (!loop) throw_errno("Runtime: create an epoll loop");
  return loop;
}

void remove_from_epoll_set(struct ev_loop* loop, int descriptor) noexcept {
  if (ev_backend(loop) != EVBACKEND_EPOLL) return;
  // Only an embed watcher exposes a loop's epoll descriptor. It is stopped before the next poll,
  // so it causes no system call.
  ev_embed embed{};
  ev_embed_set(&embed, loop);
  ev_embed_start(loop, &embed);
  const int epoll_descriptor = embed.io.fd;
  ev_embed_stop(loop, &embed);
  epoll_ctl(epoll_descriptor, EPOLL_CTL_DEL, descriptor, nullptr);
}

}  // namespace evco::detail
