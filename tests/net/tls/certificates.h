#pragma once

// Certificates that are made at run time, as PEM files in the test's temporary directory:
//
//   const evco::test::Authority authority;
//   const auto [certificate_file, key_file] = authority.issue();  // For localhost and loopback.
//   ... trust authority.certificate_file() ...

#include <chrono>
#include <memory>
#include <string>
#include <vector>

namespace evco::test {

struct CertificateOptions {
  std::string common_name = "evco test";
  /// Host names and IP addresses.
  std::vector<std::string> names = {"localhost", "127.0.0.1", "::1"};
  /// Relative to the current time.
  std::chrono::hours valid_from{-1};
  std::chrono::hours valid_until{24};
  /// Encrypts the key file.
  std::string key_password;
  /// The extendedKeyUsage extension, in OpenSSL's syntax.
  std::string purposes = "serverAuth,clientAuth";
  /// RSA-2048 instead of P-256.
  bool is_rsa = false;
};

struct CertificateFiles {
  /// The certificate, followed by those of the intermediate authorities.
  std::string certificate_file;
  std::string key_file;
};

/// A certificate authority with a P-256 key. The files last until the program ends.
///
/// Throws: std::runtime_error if OpenSSL or the file system fails.
class Authority {
 public:
  /// A new root.
  Authority();

  /// An authority that this one has signed.
  Authority intermediate() const;

  /// The authority's own certificate, for a peer to trust.
  const std::string& certificate_file() const;

  CertificateFiles issue(const CertificateOptions& options = {}) const;

  /// Returns a PEM revocation list that names the first certificate in `certificate_file`.
  std::string create_revocation_list(const std::string& certificate_file) const;

 private:
  struct State;

  explicit Authority(const State* parent);

  std::shared_ptr<const State> state_;
};

/// Writes a new file beside the certificates, and returns its path.
std::string write_temporary_file(const std::string& contents);

}  // namespace evco::test
