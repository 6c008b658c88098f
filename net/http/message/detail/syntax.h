#pragma once

// The lexical rules of RFC 9110, section 5.6.

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

namespace evco::http::detail {

/// A set of bytes: the ASCII letters and digits, and `punctuation`.
class CharacterSet {
 public:
  consteval explicit CharacterSet(std::string_view punctuation) {
    for (std::size_t byte = '0'; byte <= '9'; ++byte) members_[byte] = true;
    for (std::size_t byte = 'a'; byte <= 'z'; ++byte) members_[byte] = members_[byte - 32] = true;
    for (const char byte : punctuation) members_[static_cast<unsigned char>(byte)] = true;
  }

  constexpr bool contains(char byte) const noexcept {
    return members_[static_cast<unsigned char>(byte)];
  }

  /// Returns the index of the first non-member from `offset` on, or the size of `text`.
  constexpr std::size_t skip_members(std::string_view text, std::size_t offset = 0) const noexcept {
    while (offset < text.size() && contains(text[offset])) ++offset;
    return offset;
  }

  constexpr bool contains_all(std::string_view text) const noexcept {
    return skip_members(text) == text.size();
  }

 private:
  std::array<bool, 256> members_{};
};

inline constexpr CharacterSet kTokenCharacters("!#$%&'*+-.^_`|~");
/// The characters of a host with an optional port.
inline constexpr CharacterSet kHostCharacters("-._~!$&'()*+,;=:[]%");

constexpr bool is_token(std::string_view text) noexcept {
  return !text.empty() && kTokenCharacters.contains_all(text);
}

constexpr bool is_whitespace(char byte) noexcept { return byte == ' ' || byte == '\t'; }

/// Whether `byte` is a control character other than a tab.
constexpr bool is_control(char byte) noexcept {
  return (static_cast<unsigned char>(byte) < 0x20 && byte != '\t') || byte == 0x7f;
}

constexpr char to_lower_case(char byte) noexcept {
  return byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte + ('a' - 'A')) : byte;
}

constexpr bool equals_ignoring_case(std::string_view left, std::string_view right) noexcept {
  if (left.size() != right.size()) return false;
  for (std::size_t index = 0; index < left.size(); ++index) {
    if (to_lower_case(left[index]) != to_lower_case(right[index])) return false;
  }
  return true;
}

/// Returns the value of a hexadecimal digit, or -1.
constexpr int parse_hex_digit(char byte) noexcept {
  if (byte >= '0' && byte <= '9') return byte - '0';
  const char lower = to_lower_case(byte);
  return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

/// Returns the byte of the percent-escape at the start of `text`, or -1 if there is none.
constexpr int parse_escape(std::string_view text) noexcept {
  if (text.size() < 3 || text[0] != '%') return -1;
  const int high = parse_hex_digit(text[1]);
  const int low = parse_hex_digit(text[2]);
  return high < 0 || low < 0 ? -1 : high * 16 + low;
}

constexpr std::string_view trim_whitespace(std::string_view text) noexcept {
  while (!text.empty() && is_whitespace(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_whitespace(text.back())) text.remove_suffix(1);
  return text;
}

/// Removes the first element and its `separator` from `list`, and returns the element.
constexpr std::string_view pop_element(std::string_view& list, char separator) noexcept {
  const std::string_view element = list.substr(0, list.find(separator));
  list.remove_prefix(element.size() < list.size() ? element.size() + 1 : list.size());
  return element;
}

/// Whether the comma-separated `list` has `token`, in any letter case.
constexpr bool list_contains(std::string_view list, std::string_view token) noexcept {
  while (!list.empty()) {
    if (equals_ignoring_case(trim_whitespace(pop_element(list, ',')), token)) return true;
  }
  return false;
}

/// Returns the index of the first `is_control` byte from `offset` on, or the size of `text`.
std::size_t find_control(std::string_view text, std::size_t offset = 0) noexcept;

/// Returns `text` for an error message: in quotes, escaped, and truncated if it is long.
std::string quote_text(std::string_view text);

}  // namespace evco::http::detail
