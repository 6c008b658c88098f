#pragma once

#include <evco/net/stream/stream.h>
#include <evco/net/tls/options.h>

#include <optional>
#include <string>
#include <vector>

namespace evco::tls {

/// The identity in an X.509 certificate.
struct Certificate {
  /// As in RFC 2253, but in UTF-8: "CN=billing,O=Example".
  std::string subject;
  /// The host names, IP addresses, URIs and email addresses in subjectAltName. If there are none,
  /// the common name.
  std::vector<std::string> names;
  /// The DER encoding, for pinning and for other libraries.
  std::string der;
};

/// The parameters that a handshake negotiated.
struct Info {
  /// The protocol version.
  Version version = Version::kTls13;
  /// The standard name, such as "TLS_AES_128_GCM_SHA256".
  std::string cipher;
  /// The application protocol. Empty if either side configured none.
  std::string alpn;
  /// The host name that the client requested (SNI), in lower case. Empty if it sent none.
  std::string server_name;
  /// Whether the client resumed an earlier session.
  bool resumed = false;
  /// Verified, unless the client has `insecure_skip_verification`.
  std::optional<Certificate> peer_certificate;
};

/// Returns nullopt if `stream` has no TLS layer or is closed.
///
/// Thread safety: any thread.
std::optional<Info> info(const Stream& stream);

}  // namespace evco::tls
