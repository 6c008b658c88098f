#pragma once

#include <exception>

namespace evco::detail {

/// The default `on_error`: writes one line with `write_to_stderr`. Per second it writes at most 10
/// lines that differ only in their digits, and 100 in all; the others are counted. `task_name` may
/// be null.
///
/// Thread safety: usable on any thread, and when memory is exhausted.
void log_error(const std::exception_ptr& error, const char* task_name = nullptr) noexcept;

/// Writes the number of lines that were omitted since the last such call, unless that is 0.
void log_omitted_error_count() noexcept;

}  // namespace evco::detail
