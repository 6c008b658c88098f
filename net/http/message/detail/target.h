#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace evco::http::detail {

/// The parts of a request target (RFC 9112, section 3.2), as views of it.
struct TargetParts {
  std::string_view authority;  ///< Only in the absolute form.
  std::string_view path;       ///< May be empty in the absolute form.
  std::string_view query;      ///< Without the "?".
  /// False if `normalize_path` would return `path` unchanged.
  bool needs_normalization = false;
};

/// Splits a target in origin, absolute or asterisk form.
///
/// Throws: Error(400) for any other form, a control character, white space or a fragment.
TargetParts split_target(std::string_view target);

/// Decodes all escapes but "%2F" and "%25", and then removes "." and ".." segments.
///
/// Throws: Error(400) for a malformed escape or an escaped NUL.
std::string normalize_path(std::string_view path);

}  // namespace evco::http::detail
