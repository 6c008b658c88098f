#pragma once

#include <evco/runtime/sync/detail/select_operation.h>

#include <utility>

namespace evco {

/// An awaitable that `select` can abandon without an effect: a channel's send or receive, a read,
/// an accept, a lock, a sleep, a tick, a wait for an Event, a descriptor or a signal, a oneshot, a
/// JoinHandle, or a Waiter with a `restore_result` member. A Task is not: spawn it and select its
/// JoinHandle.
template <class A>
concept Selectable = Awaitable<A> && detail::SelectableOperation<detail::OperationOf<A>>;

/// Waits until one of the operations can complete, and completes only that one. Returns a
/// `std::variant` whose index is that operation's position; a void result is `std::monostate`.
/// Operations that stay ready win in rotation, so none starves.
///
///   auto event = co_await evco::select(commands.receive(), evco::sleep_for(1s));
///   if (event.index() == 0) handle(std::get<0>(event));
///
/// Throws: the failure of the selected operation.
/// Cancellation: no operation takes effect, unless one is returned.
template <Selectable A, Selectable... As>
detail::SelectOperation<detail::OperationOf<A>, detail::OperationOf<As>...> select(A&& first,
                                                                                   As&&... rest) {
  return {std::in_place, std::forward<A>(first), std::forward<As>(rest)...};
}

}  // namespace evco
