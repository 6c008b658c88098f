#include <evco/net/http/message/detail/syntax.h>
#include <evco/net/http/message/detail/target.h>
#include <evco/net/http/message/error.h>

#include <format>

namespace evco::http::detail {
namespace {

[[noreturn]] void throw_invalid_target(std::string_view target, std::string_view reason) {
  throw Error(kBadRequest, std::format("the request target ({}) {}", quote_text(target), reason));
}

/// Removes the scheme and the authority from `target`, and returns the authority.
std::string_view pop_authority(std::string_view& target) {
  const std::string_view scheme = target.substr(0, target.find("://"));
  if (scheme.size() == target.size() ||
      !(equals_ignoring_case(scheme, "http") || equals_ignoring_case(scheme, "https"))) {
    throw_invalid_target(target, "is neither a path nor an http or https URL");
  }
  const std::string_view rest = target.substr(scheme.size() + 3);
  const std::string_view authority = rest.substr(0, rest.find_first_of("/?"));
  if (authority.empty() || authority.starts_with(':') || !kHostCharacters.contains_all(authority)) {
    // The target is not quoted, since it may have a password.
    throw Error(kBadRequest, "the request target has an invalid host");
  }
  target = rest.substr(authority.size());
  return authority;
}

}  // namespace

TargetParts split_target(std::string_view target) {
  static constexpr CharacterSet kPlainPathCharacters("/-_~!$&'()*+,;=:@");
  TargetParts parts;
  std::string_view rest = target;
  if (!rest.starts_with('/') && rest != "*") [[unlikely]] {
    parts.authority = pop_authority(rest);
    parts.needs_normalization = !rest.starts_with('/');
  }
  std::size_t path_size = rest.size();
  for (std::size_t index = 0;
       (index = kPlainPathCharacters.skip_members(rest, index)) < rest.size(); ++index) {
    const char byte = rest[index];
    if (byte == '#' || is_whitespace(byte) || is_control(byte)) {
      throw_invalid_target(rest, "has white space, a control character or a fragment");
    }
    if (index > path_size) continue;
    if (byte == '?') path_size = index;
    if (byte == '%' || (byte == '.' && rest[index - 1] == '/')) parts.needs_normalization = true;
  }
  parts.path = rest.substr(0, path_size);
  parts.query = rest.substr(path_size < rest.size() ? path_size + 1 : path_size);
  return parts;
}

std::string normalize_path(std::string_view path) {
  std::string normalized;
  std::string_view rest = path;
  while (!rest.empty()) {
    const std::size_t segment_offset = normalized.size();
    normalized += '/';
    rest.remove_prefix(1);
    while (!rest.empty() && rest.front() != '/') {
      if (rest.front() != '%') {
        normalized += rest.front();
        rest.remove_prefix(1);
        continue;
      }
      const int byte = parse_escape(rest);
      if (byte <= 0) throw_invalid_target(path, "has an invalid percent-escape");
      if (byte == '/' || byte == '%') {
        normalized += byte == '/' ? "%2F" : "%25";
      } else {
        normalized += static_cast<char>(byte);
      }
      rest.remove_prefix(3);
    }
    const std::string_view segment = std::string_view(normalized).substr(segment_offset);
    if (segment != "/." && segment != "/..") continue;
    const bool removes_parent = segment == "/.." && segment_offset != 0;
    normalized.resize(removes_parent ? normalized.rfind('/', segment_offset - 1) : segment_offset);
    if (rest.empty()) normalized += '/';
  }
  return normalized.empty() ? "/" : normalized;
}

}  // namespace evco::http::detail
