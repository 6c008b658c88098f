#pragma once

#include <system_error>
#include <type_traits>

namespace evco::tls {

/// TLS's error codes, carried by `std::system_error`, whose message has the details. A connection
/// that ends without a close_notify alert is `evco::Errc::unexpected_eof`.
enum class Errc {
  unreadable_certificate = 1,  ///< Certificates are missing or are not valid PEM.
  unreadable_key,              ///< The same for a key, or its password is wrong.
  key_mismatch,                ///< The private key does not match the certificate.
  expired,                     ///< The peer's certificate, or one in its chain, has expired.
  not_yet_valid,               ///< A certificate's validity period has not begun.
  wrong_name,                  ///< The server's certificate is for other hosts.
  untrusted,                   ///< The peer's chain does not lead to a trusted certificate.
  bad_certificate,             ///< Any other defect, such as a weak key or the wrong purpose.
  certificate_required,        ///< The server requires a client certificate and received none.
  certificate_rejected,        ///< The peer rejected this side's certificate.
  incompatible,                ///< No common version, cipher or application protocol.
  not_tls,                     ///< The peer sent plain text or another protocol.
  protocol_error,              ///< A message was corrupt, forged or unexpected.
  revoked,                     ///< A configured revocation list names a certificate in the chain.
};

/// Returns the category of `tls::Errc` codes.
const std::error_category& error_category() noexcept;

/// Lets `code` convert to a `std::error_code`, and compare with one.
inline std::error_code make_error_code(Errc code) noexcept {
  return {static_cast<int>(code), error_category()};
}

}  // namespace evco::tls

template <>
struct std::is_error_code_enum<evco::tls::Errc> : std::true_type {};
