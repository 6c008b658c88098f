#pragma once

#include <evco/net/tls/detail/openssl.h>

#include <cstddef>
#include <cstdint>
#include <ctime>
#include <list>
#include <mutex>
#include <optional>
#include <string>

namespace evco::detail {

/// A client's resumable sessions. The oldest is evicted when the cache is full.
///
/// Resumption skips certificate verification, so a session is offered only where verification
/// would give the same result: by the same TlsConfig (trust store and client certificate), to the
/// same server name and port, and before its deadline (see session_lifetime.h).
///
/// Protocol: `attach` removes a session, so no two connections offer the same ticket (RFC 8446,
/// appendix C.4). OpenSSL's callbacks insert copies, which no connection can modify.
/// Thread safety: any thread; `mutex_` guards `entries_`.
class SessionCache {
 public:
  explicit SessionCache(std::size_t capacity) noexcept : capacity_(capacity) {}

  /// Installs the callbacks that insert sessions.
  static void enable_on(SSL_CTX& context) noexcept;

  /// Offers a cached session for the server, if any, and caches the sessions that `ssl` receives.
  /// The cache must outlive `ssl`.
  void attach(SSL& ssl, const std::string& server_name, std::uint16_t port);

  /// Records the result of the full handshake's verification. Until then nothing is cached.
  static void on_chain_verified(SSL& ssl, const STACK_OF(X509) * chain) noexcept;

 private:
  struct Entry {
    std::string key;
    std::time_t deadline = 0;
    SessionPtr session;
  };

  /// Per-connection state, owned by the SSL object.
  struct Attachment {
    SessionCache& cache;
    std::string key;
    std::time_t offered_deadline = 0;   // Applies if the server resumes the offered session.
    std::time_t verified_deadline = 0;  // Applies after a full handshake.
  };

  static int get_attachment_index() noexcept;
  static Attachment* get_attachment(const SSL& ssl) noexcept;
  static void insert(const SSL& ssl, const SSL_SESSION& session) noexcept;

  std::optional<Entry> take(const std::string& key, std::time_t now);

  const std::size_t capacity_;
  std::mutex mutex_;
  std::list<Entry> entries_;  // Newest first. A scan costs far less than a handshake.
};

}  // namespace evco::detail
