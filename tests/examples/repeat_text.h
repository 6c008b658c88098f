#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace evco::test {

inline std::string repeat_text(std::string_view text, std::size_t count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

}  // namespace evco::test
