#include <evco/net/address/detail/address_text.h>

#include <algorithm>
#include <cstddef>

namespace evco::detail {

std::string_view trim(std::string_view text) {
  constexpr std::string_view kWhitespace = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kWhitespace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kWhitespace) - first + 1);
}

std::string_view strip_brackets(std::string_view host) {
  return host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host;
}

std::string to_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return lower;
}

bool has_unix_prefix(std::string_view text) {
  return to_lower_case(trim(text).substr(0, kUnixPrefix.size())) == kUnixPrefix;
}

std::string quote_for_error(std::string_view text) {
  constexpr std::size_t kMaxQuotedBytes = 200;
  std::string quoted(text.substr(0, kMaxQuotedBytes));
  std::ranges::replace_if(quoted, [](unsigned char c) { return c < ' ' || c == '\x7f'; }, '?');
  return '"' + quoted + '"';
}

std::string canonicalize_host(std::string_view host) {
  if (host.ends_with('.')) host.remove_suffix(1);
  return to_lower_case(host);
}

const char* validate_host_name(std::string_view name) {
  constexpr std::size_t kMaxNameLength = 253;
  constexpr std::size_t kMaxLabelLength = 63;
  const std::size_t invalid_index =
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.");
  if (invalid_index != std::string_view::npos) {
    return static_cast<unsigned char>(name[invalid_index]) > '\x7f'
               ? "must be in its ASCII form (xn--...)"
               : "must contain only letters, digits, '-', '_' and '.'";
  }
  if (name.size() > kMaxNameLength) return "must have at most 253 characters";
  for (std::size_t begin = 0, end = 0; begin <= name.size(); begin = end + 1) {
    end = std::min(name.find('.', begin), name.size());
    if (end == begin || end - begin > kMaxLabelLength) {
      return "must have 1 to 63 characters in each label between dots";
    }
  }
  return nullptr;
}

}  // namespace evco::detail
