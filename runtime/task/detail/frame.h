#pragma once

#include <coroutine>

namespace evco::detail {

/// Destroys a suspended coroutine. A frame may own the next one to any depth, so deep recursion
/// continues on further stack segments. That keeps the order of destructors, which a work list of
/// frames would not.
void destroy_frame(std::coroutine_handle<> coroutine) noexcept;

/// `destroy_frame`, with `is_unwinding()` true meanwhile.
void destroy_failed_frame(std::coroutine_handle<> coroutine) noexcept;

}  // namespace evco::detail
