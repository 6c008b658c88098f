#pragma once

#include <evco/runtime/base/detail/compiler_check.h>

#include <exception>
#include <string>
#include <system_error>
#include <type_traits>

namespace evco {

/// evco's own error codes, carried by `std::system_error`.
enum class Errc {
  frame_too_long = 1,  ///< A line or frame exceeded its limit. Equals `std::errc::message_size`.
  unexpected_eof,      ///< The stream ended inside a line, frame or exact read.
  closed,              ///< This side has closed the stream, listener or channel.
  sender_dropped,      ///< A oneshot's sender was destroyed without sending.
  lagged,              ///< A Broadcast receiver lagged and missed values.
  exception,           ///< `Result::error()` of an exception that has no code of its own.
};

/// Returns the category of `Errc` codes.
const std::error_category& error_category() noexcept;

/// Lets `code` convert to a `std::error_code`, and compare with one.
inline std::error_code make_error_code(Errc code) noexcept {
  return {static_cast<int>(code), error_category()};
}

/// Thrown by a wait that was cancelled. It is not a `std::exception`, so that
/// `catch (const std::exception&)` lets it propagate to the scope that requested it.
class Cancelled final {};

/// Thrown when a timeout expires. Its code is `std::errc::timed_out`.
class TimedOut : public std::system_error {
 public:
  /// `operation` starts the message.
  explicit TimedOut(const std::string& operation = "with_timeout");
};

/// Throws the `std::system_error` for the current `errno`.
[[noreturn]] void throw_errno(const std::string& operation);

/// Returns the exception's `what()`, or the name of its type if it is not a `std::exception`.
std::string describe_exception(const std::exception_ptr& error);

namespace detail {

/// Returns the one shared Cancelled object, so that `is_cancellation` is a pointer comparison.
const std::exception_ptr& cancellation() noexcept;

inline bool is_cancellation(const std::exception_ptr& failure) noexcept {
  return failure == cancellation();
}

/// Returns `std::current_exception()`, with every Cancelled replaced by `cancellation()`.
std::exception_ptr current_failure() noexcept;

[[noreturn]] void throw_failure(const std::exception_ptr& failure);
[[noreturn]] void throw_logic_error(const char* message);
/// Returns std::bad_alloc instead if `message` cannot be copied.
std::exception_ptr make_logic_error(const char* message) noexcept;

/// Returns the code of a `std::system_error`, and `Errc::exception` for any other exception.
std::error_code get_error_code(const std::exception_ptr& error) noexcept;

}  // namespace detail
}  // namespace evco

template <>
struct std::is_error_code_enum<evco::Errc> : std::true_type {};
