#pragma once

#include <cstdint>
#include <string_view>

namespace evco::http::detail {

/// Validates UTF-8 (RFC 3629) that arrives in pieces.
class Utf8Validator {
 public:
  /// Returns false once the input so far is not a prefix of valid text.
  bool validate(std::string_view bytes) noexcept;

  /// Whether the input so far is valid and ends at a character boundary.
  bool is_complete() const noexcept { return state_ == 0; }

 private:
  std::uint8_t state_ = 0;
};

inline bool is_valid_utf8(std::string_view text) noexcept {
  Utf8Validator validator;
  return validator.validate(text) && validator.is_complete();
}

}  // namespace evco::http::detail
