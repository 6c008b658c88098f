#pragma once

#include <evco/runtime/base/errors.h>
#include <evco/runtime/task/awaitable.h>
#include <evco/runtime/task/work.h>

#include <concepts>
#include <exception>
#include <optional>
#include <string>
#include <system_error>
#include <type_traits>
#include <utility>
#include <version>
#ifdef __cpp_lib_expected
#include <expected>
#endif

namespace evco {

/// A value or an exception. Reading the value of a failed Result throws the exception.
///
///   const Result<int> count = co_await as_result(fetch_count());
///   if (!count) log(count.message());
template <detail::Returnable T = void>
class [[nodiscard]] Result {
  using Value = detail::NonVoid<T>;

 public:
  /// A successful result.
  Result(std::in_place_t /*tag*/, Value value) : value_(std::move(value)) {}
  /// A failed result.
  explicit Result(std::exception_ptr failure) noexcept : failure_(std::move(failure)) {}

  /// Whether the operation succeeded.
  bool has_value() const noexcept { return value_.has_value(); }
  /// The same as `has_value()`.
  explicit operator bool() const noexcept { return has_value(); }

  /// @{
  /// Returns the value.
  ///
  /// Throws: the stored exception.
  Value& value() & { return throw_if_failed(), *value_; }
  const Value& value() const& { return throw_if_failed(), *value_; }
  Value value() && { return std::move(value()); }
  /// The same as `value()`.
  Value& operator*() & { return value(); }
  const Value& operator*() const& { return value(); }
  Value operator*() && { return std::move(value()); }
  /// Accesses a member of `value()`.
  Value* operator->() { return &value(); }
  const Value* operator->() const { return &value(); }
  /// @}

  /// @{
  /// Returns the value, or `fallback` after a failure.
  template <std::convertible_to<Value> Fallback = Value>
  Value value_or(Fallback&& fallback) const& {
    return value_.value_or(std::forward<Fallback>(fallback));
  }
  template <std::convertible_to<Value> Fallback = Value>
  Value value_or(Fallback&& fallback) && {
    return std::move(value_).value_or(std::forward<Fallback>(fallback));
  }
  /// @}

#ifdef __cpp_lib_expected
  /// @{
  /// Converts to the standard type. It requires C++23.
  operator std::expected<T, std::exception_ptr>() const&
    requires std::copy_constructible<Value>
  {
    return Result(*this);
  }
  operator std::expected<T, std::exception_ptr>() && {
    if (!value_) return std::unexpected(failure_);
    if constexpr (std::is_void_v<T>) {
      return {};
    } else {
      return std::expected<T, std::exception_ptr>(std::in_place, std::move(*value_));
    }
  }
  /// @}
#endif

  /// Empty for a value, the code of a `std::system_error`, and otherwise `Errc::exception`.
  std::error_code error() const noexcept { return detail::get_error_code(failure_); }
  /// The exception, or null for a value.
  const std::exception_ptr& exception() const noexcept { return failure_; }
  /// The exception's message.
  std::string message() const { return describe_exception(failure_); }

 private:
  void throw_if_failed() const {
    if (!value_) detail::throw_failure(failure_);
  }

  std::optional<Value> value_;
  std::exception_ptr failure_;
};

namespace detail {

template <Operation Op>
class [[nodiscard]] AsResultOperation {
 public:
  template <Awaitable A>
  AsResultOperation(std::in_place_t /*tag*/, A&& op) : op_(as_operation(std::forward<A>(op))) {}

  bool launch(Fiber& fiber) noexcept { return detail::launch(op_, fiber); }

  const std::exception_ptr& failure() const noexcept {
    return op_.failure() && is_cancellation(op_.failure()) ? op_.failure() : no_failure_;
  }

  Result<ResultOf<Op>> result() {
    if (op_.failure()) return Result<ResultOf<Op>>(op_.failure());
    return {std::in_place, non_void_result(op_)};
  }

  void restore_result() noexcept { restore_if_succeeded(op_); }

 private:
  friend AsResultOperation to_operation(AsResultOperation&& other) {
    return {std::in_place, std::move(other.op_)};
  }

  Op op_;
  std::exception_ptr no_failure_;
};

}  // namespace detail

/// Awaits `work` and returns its value or its exception as a Result.
///
/// Cancellation: Cancelled is still thrown.
template <class W, class... Args>
  requires AwaitableOrWork<W, Args...>
detail::AsResultOperation<detail::WorkOperation<W, Args...>> as_result(W&& work, Args&&... args) {
  return {std::in_place, detail::as_awaitable(std::forward<W>(work), std::forward<Args>(args)...)};
}

}  // namespace evco
