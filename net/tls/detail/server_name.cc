#include <evco/net/address/detail/address_text.h>
#include <evco/net/tls/detail/server_name.h>
#include <openssl/x509v3.h>

#include <stdexcept>

namespace evco::detail {
namespace {

/// Removes the brackets and the zone identifier of an IPv6 address.
std::string strip_address_decorations(std::string_view name) {
  name = strip_brackets(name);
  return std::string(name.find(':') == std::string_view::npos ? name
                                                              : name.substr(0, name.find('%')));
}

}  // namespace

void set_expected_server_name(SSL& session, std::string_view name) {
  // An address is not sent as SNI: RFC 6066 forbids that.
  if (name.find_first_of(std::string_view(" \0", 2)) == std::string_view::npos &&
      X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(&session),
                                    strip_address_decorations(name).c_str()) == 1) {
    return;
  }
  const std::string host = canonicalize_host(name);
  // To OpenSSL an empty name means any host, and a leading dot any host in that domain.
  if (const char* const violation = validate_host_name(host)) {
    throw std::invalid_argument(
        "tls::connect: server_name (" + quote_for_error(name) +
        ") must be a host name or an IP address without a port: " + violation);
  }
  // RFC 9525: only subjectAltName identifies a host, never the common name.
  SSL_set_hostflags(&session,
                    X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
  check_openssl(SSL_set1_host(&session, host.c_str()) == 1 &&
                    SSL_set_tlsext_host_name(&session, host.c_str()) == 1,
                "SSL_set1_host");
}

std::string get_expected_server_name(SSL& session) {
  X509_VERIFY_PARAM* const expected = SSL_get0_param(&session);
  if (const char* const host = X509_VERIFY_PARAM_get0_host(expected, 0)) return host;
  char* const address = X509_VERIFY_PARAM_get1_ip_asc(expected);
  std::string text = address != nullptr ? address : "";
  OPENSSL_free(address);
  return text;
}

}  // namespace evco::detail
