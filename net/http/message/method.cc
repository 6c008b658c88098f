#include <evco/net/http/message/method.h>

#include <array>
#include <cstddef>
#include <utility>

namespace evco::http {
namespace {

constexpr std::array<std::string_view, std::to_underlying(Method::kOther)> kMethodNames = {
    "GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH"};

}  // namespace

std::string_view get_method_name(Method method) noexcept {
  return method < Method::kOther ? kMethodNames[std::to_underlying(method)] : std::string_view();
}

Method parse_method(std::string_view name) noexcept {
#pragma GCC unroll 9  // Each comparison then has a constant operand, and calls no memcmp.
  for (std::size_t index = 0; index < kMethodNames.size(); ++index) {
    if (name == kMethodNames[index]) return static_cast<Method>(index);
  }
  return Method::kOther;
}

}  // namespace evco::http
