#include <evco/net/address/detail/address_text.h>
#include <evco/net/tls/detail/certificate.h>
#include <evco/net/tls/detail/certificate_selector.h>

#include <algorithm>
#include <new>

namespace evco::detail {
namespace {

/// In TLS 1.2 the cipher suite determines the type of the server's key.
bool offers_cipher_for_key(const SSL& ssl, const EVP_PKEY& key) noexcept {
  const bool is_rsa = EVP_PKEY_is_a(&key, "RSA") == 1 || EVP_PKEY_is_a(&key, "RSA-PSS") == 1;
  const STACK_OF(SSL_CIPHER)* const offered = SSL_get_client_ciphers(&ssl);
  const STACK_OF(SSL_CIPHER)* const enabled = SSL_get_ciphers(&ssl);
  for (int offered_index = 0; offered_index < sk_SSL_CIPHER_num(offered); ++offered_index) {
    const SSL_CIPHER* const cipher = sk_SSL_CIPHER_value(offered, offered_index);
    if (SSL_CIPHER_get_auth_nid(cipher) != (is_rsa ? NID_auth_rsa : NID_auth_ecdsa)) continue;
    for (int enabled_index = 0; enabled_index < sk_SSL_CIPHER_num(enabled); ++enabled_index) {
      if (sk_SSL_CIPHER_value(enabled, enabled_index) == cipher) return true;
    }
  }
  return false;
}

bool is_supported_by_client(SSL& ssl, const SSL_CTX& context) noexcept {
  EVP_PKEY* const key = SSL_CTX_get0_privatekey(&context);
  const int flags = SSL_check_chain(&ssl, SSL_CTX_get0_certificate(&context), key, nullptr);
  if (SSL_version(&ssl) >= TLS1_3_VERSION) return (flags & CERT_PKEY_EE_SIGNATURE) != 0;
  return (flags & CERT_PKEY_SIGN) != 0 && (flags & CERT_PKEY_EE_PARAM) != 0 &&
         offers_cipher_for_key(ssl, *key);
}

}  // namespace

void CertificateSelector::add(SSL_CTX& context) {
  const X509& certificate = *SSL_CTX_get0_certificate(&context);
  auto& index = get_alternative_names(certificate).empty() ? by_common_name_ : by_alternative_name_;
  bool is_default = defaults_.empty();
  for (const std::string& name : get_certificate_names(certificate)) {
    Candidates& candidates = index[canonicalize_host(name)];
    candidates.push_back(&context);
    is_default = is_default || candidates.front() == defaults_.front();
  }
  if (is_default) defaults_.push_back(&context);
  SSL_CTX_set_tlsext_servername_callback(&context, on_server_name);
  SSL_CTX_set_tlsext_servername_arg(&context, this);
  SSL_CTX_set_cert_cb(&context, on_certificate_needed, this);
}

CertificateSelector::Candidates CertificateSelector::find_candidates(const SSL& ssl) const {
  const char* const requested_name = SSL_get_servername(&ssl, TLSEXT_NAMETYPE_host_name);
  if (requested_name == nullptr) return defaults_;
  const std::string host = canonicalize_host(requested_name);
  const std::string wildcard = '*' + host.substr(std::min(host.find('.'), host.size()));
  Candidates candidates;
  for (const auto* const index : {&by_alternative_name_, &by_common_name_}) {
    for (const std::string* const name : {&host, &wildcard}) {
      const auto match = index->find(*name);
      if (match != index->end()) candidates.append_range(match->second);
    }
  }
  return candidates.empty() ? defaults_ : candidates;
}

// Runs for resumed handshakes too, and before the client's signature algorithms are processed.
int CertificateSelector::on_server_name(SSL* ssl, int* /*alert*/, void* selector) noexcept {
  try {
    SSL_CTX* const context = static_cast<CertificateSelector*>(selector)->find_candidates(*ssl)[0];
    return SSL_set_SSL_CTX(ssl, context) != nullptr ? SSL_TLSEXT_ERR_OK
                                                    : SSL_TLSEXT_ERR_ALERT_FATAL;
  } catch (const std::bad_alloc&) {
    return SSL_TLSEXT_ERR_ALERT_FATAL;
  }
}

int CertificateSelector::on_certificate_needed(SSL* ssl, void* selector) noexcept {
  try {
    const Candidates candidates =
        static_cast<CertificateSelector*>(selector)->find_candidates(*ssl);
    // A server name callback from `configure` may have selected another context.
    if (candidates.size() == 1 || SSL_get_SSL_CTX(ssl) != candidates[0]) return 1;
    const auto match = std::ranges::find_if(
        candidates, [ssl](SSL_CTX* context) { return is_supported_by_client(*ssl, *context); });
    return match == candidates.end() || SSL_set_SSL_CTX(ssl, *match) != nullptr ? 1 : 0;
  } catch (const std::bad_alloc&) {
    return 0;
  }
}

}  // namespace evco::detail
