#pragma once

#include <string>
#include <string_view>

// Parsing helpers for addresses and host names.
namespace evco::detail {

inline constexpr std::string_view kUnixPrefix = "unix:";

std::string_view trim(std::string_view text);
std::string_view strip_brackets(std::string_view host);
std::string to_lower_case(std::string_view text);
bool has_unix_prefix(std::string_view text);

/// Quotes `text` for an error message, truncated and with control characters replaced.
std::string quote_for_error(std::string_view text);

/// Returns the form in which host names are compared: lower case, with no trailing dot.
std::string canonicalize_host(std::string_view host);

/// Returns the constraint that the canonical `name` violates, or null if it is a valid host name.
const char* validate_host_name(std::string_view name);

}  // namespace evco::detail
