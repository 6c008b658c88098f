#include <evco/net/tls/detail/session_lifetime.h>

#include <algorithm>
#include <cstring>
#include <optional>

namespace evco::detail {
namespace {

/// Returns zero if the date is invalid.
std::time_t get_expiry_time(const X509& certificate) noexcept {
  std::tm date{};
  return ASN1_TIME_to_tm(X509_get0_notAfter(&certificate), &date) == 1 ? timegm(&date) : 0;
}

std::optional<std::time_t> get_ticket_deadline(SSL_SESSION& session) noexcept {
  void* data = nullptr;
  std::size_t size = 0;
  std::time_t deadline = 0;
  SSL_SESSION_get0_ticket_appdata(&session, &data, &size);
  if (size != sizeof deadline) return std::nullopt;
  std::memcpy(&deadline, data, size);
  return deadline;
}

int on_generate_ticket(SSL* ssl, void* /*argument*/) noexcept {
  SSL_SESSION& session = *SSL_get0_session(ssl);
  // A resumed session already has the deadline of its full handshake.
  const std::time_t deadline = get_ticket_deadline(session).value_or(
      compute_session_deadline(*ssl, SSL_get0_verified_chain(ssl)));
  // The timeout is sent to the client as the ticket's lifetime.
  SSL_SESSION_set_timeout(&session,
                          std::max<std::time_t>(deadline - get_verification_time(*ssl), 1));
  return SSL_SESSION_set1_ticket_appdata(&session, &deadline, sizeof deadline);
}

SSL_TICKET_RETURN on_decrypt_ticket(SSL* ssl, SSL_SESSION* session,
                                    const unsigned char* /*key_name*/,
                                    std::size_t /*key_name_size*/, SSL_TICKET_STATUS status,
                                    void* /*argument*/) noexcept {
  const bool is_decrypted = status == SSL_TICKET_SUCCESS || status == SSL_TICKET_SUCCESS_RENEW;
  if (!is_decrypted || get_ticket_deadline(*session).value_or(0) <= get_verification_time(*ssl)) {
    return SSL_TICKET_RETURN_IGNORE_RENEW;
  }
  return status == SSL_TICKET_SUCCESS ? SSL_TICKET_RETURN_USE : SSL_TICKET_RETURN_USE_RENEW;
}

}  // namespace

std::time_t get_verification_time(SSL& ssl) noexcept {
  const X509_VERIFY_PARAM* const parameters = SSL_get0_param(&ssl);
  const bool is_overridden =
      (X509_VERIFY_PARAM_get_flags(parameters) & X509_V_FLAG_USE_CHECK_TIME) != 0;
  return is_overridden ? X509_VERIFY_PARAM_get_time(parameters) : std::time(nullptr);
}

std::time_t compute_session_deadline(SSL& ssl, const STACK_OF(X509) * peer_chain) noexcept {
  constexpr long kMaxSessionSeconds = 7 * 24 * 60 * 60;  // RFC 8446, section 4.6.1.
  std::time_t deadline = get_verification_time(ssl) +
                         std::min(SSL_CTX_get_timeout(SSL_get_SSL_CTX(&ssl)), kMaxSessionSeconds);
  if (const X509* const certificate = SSL_get_certificate(&ssl)) {
    deadline = std::min(deadline, get_expiry_time(*certificate));
  }
  for (int depth = 0; depth < sk_X509_num(peer_chain); ++depth) {
    deadline = std::min(deadline, get_expiry_time(*sk_X509_value(peer_chain, depth)));
  }
  return deadline;
}

void enforce_ticket_deadlines(SSL_CTX& context) {
  check_openssl(
      SSL_CTX_set_session_ticket_cb(&context, on_generate_ticket, on_decrypt_ticket, nullptr) == 1,
      "SSL_CTX_set_session_ticket_cb");
}

}  // namespace evco::detail
