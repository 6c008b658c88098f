#pragma once

#include <cstdint>
#include <string_view>

namespace evco::http {

/// A request method (RFC 9110, section 9).
enum class Method : std::uint8_t {
  kGet,      ///< GET.
  kHead,     ///< HEAD.
  kPost,     ///< POST.
  kPut,      ///< PUT.
  kDelete,   ///< DELETE.
  kConnect,  ///< CONNECT.
  kOptions,  ///< OPTIONS.
  kTrace,    ///< TRACE.
  kPatch,    ///< PATCH.
  kOther,    ///< An extension method; see `Request::get_method_name`.
};

/// Returns the name, such as "GET". It is empty for `kOther`.
std::string_view get_method_name(Method method) noexcept;

/// Returns the method called `name`, which is case-sensitive, or `kOther`.
Method parse_method(std::string_view name) noexcept;

}  // namespace evco::http
