#pragma once

#include <memory>

struct ev_loop;

namespace evco::detail {

struct EvLoopDeleter {
  void operator()(struct ev_loop* loop) const noexcept;
};
using EvLoopPtr = std::unique_ptr<struct ev_loop, EvLoopDeleter>;

/// Returns a new libev loop on epoll.
///
/// Throws: std::system_error.
EvLoopPtr make_ev_loop();

/// Removes `descriptor`, which has no active watcher, from the epoll set of `loop` now. libev would
/// defer that until the descriptor's next event.
void remove_from_epoll_set(struct ev_loop* loop, int descriptor) noexcept;

}  // namespace evco::detail
