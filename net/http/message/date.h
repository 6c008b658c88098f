#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace evco::http {

/// Formats `time` for a header: "Sun, 06 Nov 1994 08:49:37 GMT".
std::string format_date(std::chrono::sys_seconds time);

/// Parses a date in that format, or in the two obsolete ones of RFC 9110, section 5.6.7. Returns
/// nullopt if it is malformed.
std::optional<std::chrono::sys_seconds> parse_date(std::string_view text);

namespace detail {

/// Returns `format_date` of the current time, cached per thread. Use it before the next wait.
std::string_view get_current_date();

}  // namespace detail
}  // namespace evco::http
