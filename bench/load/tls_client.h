#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <string>

namespace bench {

struct FreeOpenSsl {
  void operator()(SSL* session) const { SSL_free(session); }
  void operator()(SSL_CTX* context) const { SSL_CTX_free(context); }
};

using TlsSession = std::unique_ptr<SSL, FreeOpenSsl>;

/// Throws a std::runtime_error with OpenSSL's reason for the failure of `call`.
[[noreturn]] void throw_tls_error(const std::string& call);

/// Offers one version, one cipher and one group, and never resumes a session, so that every server
/// does the same cryptography. It does not verify the certificate: that costs the server nothing.
class TlsClient {
 public:
  TlsClient();

  TlsSession new_session(int fd);

  /// Returns the offered parameters and the number of tickets that the server sent per session.
  [[nodiscard]] std::string describe_parameters() const;

 private:
  struct Counts {
    int sessions = 0;
    int tickets = 0;
  };

  static int on_ticket(SSL* session, SSL_SESSION* ticket);

  std::unique_ptr<Counts> counts_ = std::make_unique<Counts>();  // The context points to it.
  std::unique_ptr<SSL_CTX, FreeOpenSsl> context_;
};

}  // namespace bench
