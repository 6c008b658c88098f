#pragma once

#include <evco/net/tls/detail/openssl.h>

#include <string>
#include <unordered_map>
#include <vector>

namespace evco::detail {

/// Selects a server's certificate for each handshake. The candidates are those with the requested
/// name (SNI) and then those with a matching wildcard. Without any, they are the default
/// certificate and those that share a name with it. The first candidate whose key the client
/// supports is used.
///
/// Thread safety: immutable after the last `add`.
class CertificateSelector {
 public:
  /// Adds the certificate of `context` and installs the callbacks. The first one is the default.
  /// The selector and all added contexts must outlive every connection of `context`.
  void add(SSL_CTX& context);

 private:
  using Candidates = std::vector<SSL_CTX*>;

  Candidates find_candidates(const SSL& ssl) const;

  static int on_server_name(SSL* ssl, int* alert, void* selector) noexcept;
  static int on_certificate_needed(SSL* ssl, void* selector) noexcept;

  std::unordered_map<std::string, Candidates> by_alternative_name_;
  std::unordered_map<std::string, Candidates> by_common_name_;  // Those without subjectAltName.
  Candidates defaults_;
};

}  // namespace evco::detail
