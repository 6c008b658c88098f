#pragma once

#include <evco/net/tls/detail/certificate_selector.h>
#include <evco/net/tls/detail/credentials.h>
#include <evco/net/tls/detail/openssl.h>
#include <evco/net/tls/detail/session_cache.h>
#include <evco/net/tls/options.h>

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

namespace evco::detail {

/// A snapshot of a context's options and files. OpenSSL's callbacks point to it, so it must outlive
/// the SSL objects that it creates.
///
/// Thread safety: any thread. It is immutable, except for the session cache, which has a lock.
class TlsConfig {
 public:
  explicit TlsConfig(const tls::ServerOptions& options);
  explicit TlsConfig(const tls::ClientOptions& options);
  TlsConfig(const TlsConfig&) = delete;

  /// Each throws std::logic_error if the configuration is for the other side.
  SslPtr create_server_ssl() const;
  SslPtr create_client_ssl(std::string_view server_name, std::uint16_t port) const;

  Delay get_handshake_timeout() const noexcept { return handshake_timeout_; }
  std::uint64_t get_records_per_key() const noexcept { return records_per_key_; }

 private:
  SSL_CTX& add_context(tls::Version min_version);
  void add_server_context(const tls::Identity& identity, const tls::ServerOptions& options);
  SslPtr create_ssl() const;

  static int verify_peer_chain(X509_STORE_CTX* verification, void* config) noexcept;
  static int select_protocol(SSL* ssl, const unsigned char** selected, unsigned char* selected_size,
                             const unsigned char* offered, unsigned offered_size,
                             void* config) noexcept;

  bool is_server_;
  Delay handshake_timeout_;
  std::uint64_t records_per_key_;
  std::vector<unsigned char> alpn_;  // In wire format: each name follows its length.
  TrustStore trust_;                 // Empty if the peer is not verified.
  CertificateSelector certificate_selector_;
  std::unique_ptr<SessionCache> session_cache_;  // Null unless this is a client that resumes.
  std::vector<SslContextPtr> contexts_;  // One per certificate. Connections start on the first.
};

}  // namespace evco::detail
