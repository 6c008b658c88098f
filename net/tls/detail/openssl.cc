#include <evco/net/tls/detail/openssl.h>
#include <openssl/err.h>

#include <format>
#include <stdexcept>
#include <system_error>

namespace evco::detail {

OpensslError take_openssl_error(int library) noexcept {
  OpensslError found = ERR_get_error();
  while (const OpensslError next = ERR_get_error()) {
    if (ERR_GET_LIB(found) != library && ERR_GET_LIB(next) == library) found = next;
  }
  return found;
}

std::string describe_openssl_error(OpensslError error) {
  if (ERR_SYSTEM_ERROR(error)) return std::system_category().message(ERR_GET_REASON(error));
  const char* const reason = ERR_reason_error_string(error);
  return reason != nullptr ? reason : std::format("OpenSSL error {:#x}", error);
}

void check_openssl(bool succeeded, const char* call) {
  if (succeeded) return;
  throw std::runtime_error(
      std::format("{}: {}", call, describe_openssl_error(take_openssl_error())));
}

}  // namespace evco::detail
