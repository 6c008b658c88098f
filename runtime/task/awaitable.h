#pragma once

#include <evco/runtime/task/detail/external_awaitable.h>
#include <evco/runtime/task/detail/operation.h>

#include <concepts>
#include <type_traits>
#include <utility>

namespace evco {
namespace detail {

/// A type that is awaited through an operation made from it, as Task and JoinHandle are. An
/// operation may be one too, to tell being wrapped in another from being moved elsewhere.
template <class A>
concept MakesOperation = requires(A&& awaitable) {
  { to_operation(std::forward<A>(awaitable)) } -> Operation;
};

}  // namespace detail

/// Anything that a Task can `co_await`: a Task, a JoinHandle, any of evco's operations, a class
/// derived from Waiter, or another library's awaitable.
template <class A>
concept Awaitable = detail::MakesOperation<A> || detail::Operation<std::remove_cvref_t<A>> ||
                    detail::ExternalAwaitable<A>;

namespace detail {

/// The operation for an awaitable, to be kept. It owns an rvalue and borrows an lvalue.
template <Awaitable A>
auto as_operation(A&& awaitable) {
  if constexpr (MakesOperation<A>) {
    return to_operation(std::forward<A>(awaitable));
  } else if constexpr (!Operation<std::remove_cvref_t<A>>) {
    return ExternalAwaitableAdapter<A>(std::forward<A>(awaitable));
  } else if constexpr (std::is_lvalue_reference_v<A>) {
    return Borrowed<std::remove_cvref_t<A>>(awaitable);
  } else {
    return A(std::forward<A>(awaitable));
  }
}

// As for `deduce_work_result`: the constraint of the function that the user called reports this.
template <class A>
  requires(!Awaitable<A>)
Borrowed<Waiter> as_operation(A&& not_awaitable);

template <class A>
using OperationOf = decltype(as_operation(std::declval<A>()));

}  // namespace detail

/// The type of `co_await awaitable`.
template <class A>
using AwaitResult = detail::ResultOf<detail::OperationOf<A>>;

}  // namespace evco
