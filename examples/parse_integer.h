#pragma once

#include <charconv>
#include <concepts>
#include <optional>
#include <string_view>
#include <system_error>

namespace examples {

/// Parses all of `text` as an integer in `base`. Returns nullopt if `text` is empty, contains any
/// other character, or is outside the range of `Integer`.
template <std::integral Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer value = 0;
  const char* const text_end = text.data() + text.size();
  const auto [parsed_end, error] = std::from_chars(text.data(), text_end, value, base);
  if (error != std::errc() || parsed_end != text_end) return std::nullopt;
  return value;
}

}  // namespace examples
