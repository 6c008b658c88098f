#pragma once

#include <evco/runtime/base/clock.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// Parsers for the values of command-line flags. Each ignores surrounding white space, and throws
// std::invalid_argument with the value and the cause.
namespace examples {

/// Parses a decimal port number. Leading zeros do not select octal.
std::uint16_t parse_port(std::string_view text);

/// Parses a number of threads. Returns 0 for "auto".
std::size_t parse_thread_count(std::string_view text);

/// Parses a duration such as "500ms", "1.5 s" or "1h30m". A number with no unit is in seconds.
/// Returns `Delay::forever()` for zero, "off", "never" and "inf".
evco::Delay parse_timeout(std::string_view text);

/// Parses an IP address or "localhost", with no port, and returns its canonical form.
std::string parse_listen_host(std::string_view text);

/// Checks that `text` is HOST:PORT with a nonzero port, and returns it trimmed. The host is checked
/// by `evco::resolve`.
std::string parse_host_and_port(std::string_view text);

}  // namespace examples
