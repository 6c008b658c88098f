#pragma once

#include <evco/runtime/base/clock.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

struct ssl_ctx_st;

namespace evco::tls {

/// A version of TLS.
enum class Version : std::uint8_t {
  kTls12,  ///< TLS 1.2
  kTls13,  ///< TLS 1.3
};

/// The default of `handshake_timeout`, for servers and clients.
inline constexpr std::chrono::seconds kDefaultHandshakeTimeout(10);

/// A third of the limit that RFC 8446 sets for AES-GCM.
inline constexpr std::uint64_t kDefaultRecordsPerKey = std::uint64_t{1} << 23;

/// The default number of sessions that are cached for resumption.
inline constexpr std::size_t kDefaultSessionCacheSize = 256;

/// A certificate chain and its private key, in PEM format. Each `_pem` option holds the text that
/// the corresponding `_file` option would read; set at most one of the two.
struct Identity {
  /// The leaf certificate, followed by its intermediate certificates.
  std::string certificate_file{};
  /// If neither this nor `key_pem` is set, the key is read from the certificate's file or text.
  std::string key_file{};
  /// Decrypts an encrypted key. There is no interactive prompt.
  std::string key_password{};

  /// The text that `certificate_file` would hold.
  std::string certificate_pem{};
  /// The text that `key_file` would hold.
  std::string key_pem{};
};

/// The settings of `Context::server`.
struct ServerOptions {
  /// The default certificate, as in Identity. It is used unless another one matches the requested
  /// name.
  std::string certificate_file{};
  /// As `Identity::key_file`.
  std::string key_file{};
  /// As `Identity::key_password`.
  std::string key_password{};
  /// The text that `certificate_file` would hold.
  std::string certificate_pem{};
  /// The text that `key_file` would hold.
  std::string key_pem{};

  /// Selected by the requested name (SNI). Exact names precede wildcards, and earlier certificates
  /// precede later ones. The first whose key type the client supports is used.
  std::vector<Identity> more_certificates{};

  /// If set, each client must present a certificate that chains to one of these. Revocation lists
  /// among them are enforced.
  std::string client_ca_file{};
  /// The text that `client_ca_file` would hold.
  std::string client_ca_pem{};
  /// Also accepts clients that present no certificate. A presented certificate is still verified.
  bool client_certificate_optional = false;

  /// Application protocols (ALPN), in order of preference. A client that offers only other
  /// protocols is rejected; one that offers none is accepted.
  std::vector<std::string> alpn{};

  /// The oldest protocol version that is accepted.
  Version min_version = Version::kTls12;

  /// Limits the duration of the whole handshake, regardless of progress.
  Delay handshake_timeout = kDefaultHandshakeTimeout;

  /// A TLS 1.3 connection updates its sending key after this many records.
  std::uint64_t records_per_key = kDefaultRecordsPerKey;

  /// Called with each `SSL_CTX*` after evco has configured it, for settings that have no option.
  std::function<void(ssl_ctx_st*)> configure{};
};

/// The settings of `Context::client`.
struct ClientOptions {
  /// The certificates to trust instead of the system's. Revocation lists among them are enforced.
  std::string ca_file{};
  /// The text that `ca_file` would hold.
  std::string ca_pem{};

  /// As in Identity, for servers that request a client certificate.
  std::string certificate_file{};
  /// As `Identity::key_file`.
  std::string key_file{};
  /// As `Identity::key_password`.
  std::string key_password{};
  /// The text that `certificate_file` would hold.
  std::string certificate_pem{};
  /// The text that `key_file` would hold.
  std::string key_pem{};

  /// The application protocols (ALPN) to offer.
  std::vector<std::string> alpn{};

  /// Accepts any certificate, so an on-path attacker can read and modify the traffic.
  bool insecure_skip_verification = false;

  /// The maximum number of sessions that are cached for resumption. Zero disables resumption.
  std::size_t session_cache_size = kDefaultSessionCacheSize;

  /// As in ServerOptions.
  Version min_version = Version::kTls12;
  /// As `ServerOptions::handshake_timeout`.
  Delay handshake_timeout = kDefaultHandshakeTimeout;
  /// As `ServerOptions::records_per_key`.
  std::uint64_t records_per_key = kDefaultRecordsPerKey;
  /// As `ServerOptions::configure`.
  std::function<void(ssl_ctx_st*)> configure{};
};

}  // namespace evco::tls
