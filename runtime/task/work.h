#pragma once

#include <evco/runtime/task/awaitable.h>
#include <evco/runtime/task/task.h>

#include <concepts>
#include <functional>
#include <type_traits>
#include <utility>

namespace evco {
namespace detail {

template <class Function, class... Args>
concept CallableWithCopies =
    std::invocable<Function&, Args...> || std::invocable<Function&, Args&...>;

/// How a stored `Arg` is passed: as an rvalue if the function accepts that for all of `Args`.
template <class Arg, class Function, class... Args>
using PassedArgument = std::conditional_t<std::invocable<Function&, Args...>, Arg&&, Arg&>;

/// Calls a function with its stored arguments. A converted argument lives only for this call.
template <class Function, class... Args>
  requires CallableWithCopies<Function, Args...>
decltype(auto) call_with_copies(Function& function, Args&... args) {
  return std::invoke(function, static_cast<PassedArgument<Args, Function, Args...>>(args)...);
}

template <class Function, class... Args>
  requires CallableWithCopies<Function, Args...>
using CallResult = decltype(call_with_copies(std::declval<Function&>(), std::declval<Args&>()...));

template <class T>
concept IsTask = std::same_as<T, Task<typename T::value_type>>;

/// A function that does its work when it is called, as a coroutine does not.
template <class Function, class... Args>
concept PlainFunction =
    CallableWithCopies<Function, Args...> && !Awaitable<CallResult<Function, Args...>>;

template <class A>
concept CopyableOrMoved = std::constructible_from<std::decay_t<A>, A>;

/// The copy of a caller's variable must not bind to a mutable reference. A moved value may.
template <class Arg>
using CheckedArgument =
    std::conditional_t<std::is_lvalue_reference_v<Arg>, std::decay_t<Arg>&&, std::decay_t<Arg>&>;

template <class Function, class... Args>
concept ModifiesCopy = !std::invocable<std::decay_t<Function>&, std::decay_t<Args>...> &&
                       std::invocable<std::decay_t<Function>&, std::decay_t<Args>&...> &&
                       !std::invocable<std::decay_t<Function>&, CheckedArgument<Args>...>;

/// False if the function would modify a copy of one of the caller's variables. It is one atomic
/// constraint, so that compilers quote the text.
template <class Function, class... Args>
concept ModifiesNoCopy =
    !(ModifiesCopy<Function, Args...> && sizeof("pass a mutable reference with std::ref") != 0);

template <class W, class... Args>
concept BareAwaitable = sizeof...(Args) == 0 && Awaitable<W>;

}  // namespace detail

/// Something to run as a task: an awaitable, or a callable with its arguments. The callable may be
/// a coroutine or a plain function. It and its arguments, converted ones too, are stored by value
/// until the task ends, so a temporary lambda with captures is safe. Pass a reference with
/// `std::ref`, and a Task or any other move-only variable with `std::move`.
template <class W, class... Args>
concept Work = detail::CopyableOrMoved<W> && (detail::CopyableOrMoved<Args> && ...) &&
               (detail::BareAwaitable<std::decay_t<W>, Args...> ||
                detail::CallableWithCopies<std::decay_t<W>, std::decay_t<Args>...>) &&
               detail::ModifiesNoCopy<W, Args...>;

/// Work whose callable is not a coroutine.
template <class Function, class... Args>
concept PlainWork =
    Work<Function, Args...> && detail::PlainFunction<std::decay_t<Function>, std::decay_t<Args>...>;

/// What `with_timeout` and other wrappers accept: work, or an awaitable variable to borrow.
template <class W, class... Args>
concept AwaitableOrWork = detail::BareAwaitable<W, Args...> || Work<W, Args...>;

namespace detail {

template <class W, class... Args>
  requires Work<W, Args...>
auto deduce_work_result() {
  if constexpr (BareAwaitable<W, Args...>) {
    return std::type_identity<AwaitResult<W>>{};
  } else if constexpr (Awaitable<CallResult<W, Args...>>) {
    return std::type_identity<AwaitResult<CallResult<W, Args...>>>{};
  } else {
    return std::type_identity<std::remove_cvref_t<CallResult<W, Args...>>>{};
  }
}

}  // namespace detail

/// The type of the work's result.
template <class W, class... Args>
using WorkResult =
    typename decltype(detail::deduce_work_result<std::decay_t<W>, std::decay_t<Args>...>())::type;

namespace detail {

// The coroutines below call the function directly, inside the co_await expression. A temporary made
// by converting an argument then lives until the function's task has ended; inside `std::invoke` it
// would not.

/// The frame that owns work while it runs.
template <class W, class... Args>
  requires Work<W, Args...>
Task<WorkResult<W, Args...>> run_work(Unnamed /*tag*/, W work, Args... args) {
  if constexpr (BareAwaitable<W, Args...>) {
    co_return co_await std::move(work);
  } else if constexpr (Awaitable<CallResult<W, Args...>>) {
    std::unwrap_reference_t<W>& function = work;
    co_return co_await function(static_cast<PassedArgument<Args, W, Args...>>(args)...);
  } else {
    co_return call_with_copies(work, args...);
  }
}

/// The object that `std::invoke` would call a member of `Class` on.
template <class Member, class Class, class Object>
  requires std::is_class_v<Class>
decltype(auto) get_call_target(Member Class::* /*member*/, Object&& object) {
  using Stored = std::remove_cvref_t<Object>;
  if constexpr (std::is_base_of_v<Class, Stored>) {
    return std::forward<Object>(object);
  } else if constexpr (!std::same_as<std::unwrap_reference_t<Stored>, Stored>) {
    return object.get();
  } else {
    return *object;
  }
}

/// `run_work` for a pointer to a member coroutine.
template <class W, class Object, class... Args>
  requires Work<W, Object, Args...> && std::is_member_function_pointer_v<W> &&
           Awaitable<CallResult<W, Object, Args...>>
Task<WorkResult<W, Object, Args...>> run_member_work(Unnamed /*tag*/, W member, Object object,
                                                     Args... args) {
  auto&& target =
      get_call_target(member, static_cast<PassedArgument<Object, W, Object, Args...>>(object));
  co_return co_await (std::forward<decltype(target)>(target).*
                      member)(static_cast<PassedArgument<Args, W, Object, Args...>>(args)...);
}

}  // namespace detail

/// Returns a Task that owns the work.
template <class W, class... Args>
  requires Work<W, Args...>
Task<WorkResult<W, Args...>> make_task(W&& work, Args&&... args) {
  using Function = std::decay_t<W>;
  if constexpr (detail::IsTask<W>) {
    return std::forward<W>(work);
  } else if constexpr (std::is_member_function_pointer_v<Function> && !PlainWork<W, Args...>) {
    return detail::run_member_work<Function, std::decay_t<Args>...>({}, work,
                                                                    std::forward<Args>(args)...);
  } else {
    return detail::run_work<Function, std::decay_t<Args>...>({}, std::forward<W>(work),
                                                             std::forward<Args>(args)...);
  }
}

namespace detail {

/// Forwards an awaitable, and makes a Task of other work.
template <class W, class... Args>
  requires AwaitableOrWork<W, Args...>
decltype(auto) as_awaitable(W&& work, Args&&... args) {
  if constexpr (BareAwaitable<W, Args...>) {
    return std::forward<W>(work);
  } else {
    return make_task(std::forward<W>(work), std::forward<Args>(args)...);
  }
}

/// The operation that a wrapper stores for its work.
template <class W, class... Args>
  requires AwaitableOrWork<W, Args...>
using WorkOperation =
    OperationOf<decltype(as_awaitable(std::declval<W>(), std::declval<Args>()...))>;

}  // namespace detail
}  // namespace evco
