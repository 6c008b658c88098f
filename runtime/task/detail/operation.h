#pragma once

#include <evco/runtime/base/errors.h>
#include <evco/runtime/scheduler/detail/fiber.h>
#include <evco/runtime/waiter.h>

#include <concepts>
#include <exception>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

namespace evco::detail {

/// The common form of every awaitable. It runs on a fiber rather than on a coroutine, so the same
/// object serves a co_await and, with no frame, a child of `when_all`.
///
/// `launch(fiber)` returns true if the fiber must suspend; it takes its next step when the
/// operation has completed. Unless there is a `failure()`, either `result()` or the optional
/// `restore_result()` may then be called once.
template <class Op>
concept Operation = requires(Op& op) {
  { op.failure() } -> std::same_as<const std::exception_ptr&>;
  op.result();
} && (std::derived_from<Op, Waiter> || requires(Op& op, Fiber& fiber) {
                      { op.launch(fiber) } noexcept -> std::same_as<bool>;
                    });

template <Operation Op>
using ResultOf = decltype(std::declval<Op&>().result());

template <Operation Op>
[[gnu::always_inline]] inline bool launch(Op& op, Fiber& fiber) noexcept {
  if constexpr (std::derived_from<Op, Waiter>) {
    return WaiterAccess::launch(op, fiber);
  } else {
    return op.launch(fiber);
  }
}

/// Returns what the completed `op` took to its source, if it succeeded and can do that.
template <Operation Op>
void restore_if_succeeded(Op& op) noexcept {
  if constexpr (requires { op.restore_result(); }) {
    if (!op.failure()) op.restore_result();
  }
}

/// Selects the constructor that moves an operation into a wrapper, such as a timeout.
///
/// An operation such as `write` borrows its arguments, which live until the end of the full
/// expression. Its move constructor copies them, since the operation may outlive that expression,
/// as in `spawn(stream.write(text))`. A wrapper is part of the same expression, so it obtains the
/// operation through `to_operation`, which passes this tag and keeps borrowing.
struct BorrowTag {};

/// An operation that is a variable of the caller.
template <Operation Op>
class Borrowed {
 public:
  explicit Borrowed(Op& op) noexcept : op_(op) {}

  bool launch(Fiber& fiber) noexcept { return detail::launch(op_, fiber); }
  const std::exception_ptr& failure() const noexcept { return op_.failure(); }
  ResultOf<Op> result() { return op_.result(); }
  void restore_result() noexcept { restore_if_succeeded(op_); }

 private:
  Op& op_;
};

/// A type that a task may return.
template <class T>
concept Returnable = std::is_void_v<T> || (std::is_object_v<T> && !std::is_array_v<T>);

/// `T`, or `std::monostate` for void.
template <Returnable T>
using NonVoid = std::conditional_t<std::is_void_v<T>, std::monostate, T>;

template <Operation Op>
NonVoid<ResultOf<Op>> non_void_result(Op& op) {
  if constexpr (std::is_void_v<ResultOf<Op>>) {
    op.result();
    return {};
  } else {
    return op.result();
  }
}

/// `std::move(source)`, field by field: one wide load of two recent narrow stores defeats store
/// forwarding.
template <std::move_constructible T>
std::optional<T> move_optional(std::optional<T>& source) {
  if (!source) [[unlikely]]
    return std::nullopt;
  return std::optional<T>(std::in_place, std::move(*source));
}

/// Storage for a result that arrives later.
template <Returnable T>
struct ResultStorage {
  template <std::invocable Produce>
  void fill_from(Produce&& produce) {
    value.emplace(std::forward<Produce>(produce)());
  }
  T take() { return std::move(*value); }

  std::optional<T> value;
};

template <>
struct ResultStorage<void> {
  template <std::invocable Produce>
  void fill_from(Produce&& produce) {
    std::forward<Produce>(produce)();
  }
  void take() const noexcept {}
};

}  // namespace evco::detail
