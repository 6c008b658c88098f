#pragma once

#include <evco/runtime/base/detail/compiler_check.h>

#include <charconv>
#include <concepts>
#include <optional>
#include <string_view>
#include <system_error>

namespace evco {

/// Parses all of `text` as an integer in `base`. Returns nullopt if `text` is empty, is out of
/// range for `T`, or has anything but digits and, for a signed `T`, a leading minus sign.
template <std::integral T>
std::optional<T> parse_integer(std::string_view text, int base = 10) noexcept {
  T value = 0;
  const char* const text_end = text.data() + text.size();
  const auto [parsed_end, error] = std::from_chars(text.data(), text_end, value, base);
  if (error != std::errc() || parsed_end != text_end) return std::nullopt;
  return value;
}

}  // namespace evco
