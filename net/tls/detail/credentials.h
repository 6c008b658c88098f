#pragma once

#include <evco/net/tls/detail/openssl.h>
#include <evco/net/tls/options.h>

#include <string>
#include <string_view>
#include <vector>

// Loads certificates, keys and revocation lists. Every function throws std::system_error with a
// `tls::Errc` and the name of the file or option that is invalid.
namespace evco::detail {

/// A pair of options, `<name>_file` and `<name>_pem`.
struct PemOption {
  std::string_view name;
  const std::string& file;
  const std::string& text;

  bool is_set() const noexcept { return !file.empty() || !text.empty(); }
};

struct TrustStore {
  StorePtr store;
  /// The contents of `store`, except for those that it looks up on demand.
  std::vector<CertificatePtr> certificates;
  std::vector<CrlPtr> revocation_lists;
};

/// Makes `context` present the certificate chain of `identity`.
void load_identity(SSL_CTX& context, const tls::Identity& identity);

/// Trusts every certificate in `option`, whether or not it is a root.
TrustStore load_trust_store(const PemOption& option);

/// Trusts only SSL_CERT_FILE and SSL_CERT_DIR if either is set, and otherwise the system's roots.
TrustStore load_system_trust_store();

/// Checks a verified chain against `revocation_lists`. An issuer without a list revokes nothing.
/// Returns false, and sets the error of `verification`, if a certificate is revoked.
bool check_revocation(X509_STORE_CTX& verification,
                      const std::vector<CrlPtr>& revocation_lists) noexcept;

}  // namespace evco::detail
