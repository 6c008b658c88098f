#include <evco/net/tls/detail/credentials.h>
#include <evco/net/tls/detail/pem.h>
#include <evco/net/tls/errors.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include <algorithm>
#include <concepts>
#include <cstdlib>
#include <format>
#include <ranges>
#include <stdexcept>
#include <utility>

namespace evco::detail {
namespace {

PemDocument read_pem_option(const PemOption& option, tls::Errc error_code) {
  if (option.text.empty()) {
    if (option.file.contains("-----BEGIN")) {  // The usual error would print a private key.
      throw std::invalid_argument(std::format(
          "tls::Context: {0}_file must be a path, but holds PEM text; use {0}_pem", option.name));
    }
    return PemDocument::read_file(option.file, error_code);
  }
  if (!option.file.empty()) {
    throw std::invalid_argument(
        std::format("tls::Context: {0}_file and {0}_pem must not both be set", option.name));
  }
  return PemDocument::parse_text(option.text, std::format("{}_pem", option.name), error_code);
}

BioPtr open_pem_block(const PemBlock& block) {
  BioPtr input(BIO_new_mem_buf(block.text.data(), static_cast<int>(block.text.size())));
  check_openssl(input != nullptr, "BIO_new_mem_buf");
  return input;
}

/// Decodes a public `block` with the `d2i` function `decode`, which must consume all of it.
template <class Pointer, std::invocable<std::nullptr_t, const unsigned char**, long> Decode>
  requires requires { typename Pointer::element_type; }
Pointer decode_pem_block(const PemDocument& document, const PemBlock& block, Decode decode) {
  char* label = nullptr;
  char* headers = nullptr;
  unsigned char* der = nullptr;
  long size = 0;
  Pointer object;
  bool has_trailing_data = false;
  if (PEM_read_bio(open_pem_block(block).get(), &label, &headers, &der, &size) == 1) {
    const unsigned char* cursor = der;
    object.reset(decode(nullptr, &cursor, size));
    has_trailing_data = cursor != der + size;
    OPENSSL_free(label);
    OPENSSL_free(headers);
    OPENSSL_free(der);
  }
  if (object && !has_trailing_data) return object;
  document.throw_error(
      tls::Errc::unreadable_certificate,
      std::format("line {}: the {} block is corrupt ({})", block.line_number, block.label,
                  object ? "trailing data" : describe_openssl_error(take_openssl_error())));
}

/// Whether a block with `label` is known to contain no certificate.
bool is_unrelated_label(std::string_view label) {
  return label.ends_with(" KEY") || label.ends_with("PARAMETERS") || label.ends_with(" REQUEST") ||
         label == PEM_STRING_X509_CRL;
}

std::vector<CertificatePtr> decode_certificates(const PemDocument& document) {
  std::vector<CertificatePtr> certificates;
  for (const PemBlock& block : document.get_blocks()) {
    if (block.label == PEM_STRING_X509 || block.label == PEM_STRING_X509_OLD) {
      certificates.push_back(decode_pem_block<CertificatePtr>(document, block, d2i_X509));
    } else if (block.label == PEM_STRING_X509_TRUSTED) {
      certificates.push_back(decode_pem_block<CertificatePtr>(document, block, d2i_X509_AUX));
    } else if (!is_unrelated_label(block.label)) {
      const bool is_pkcs7 = block.label.starts_with("PKCS") || block.label == PEM_STRING_CMS;
      document.throw_error(
          tls::Errc::unreadable_certificate,
          std::format("line {}: expected CERTIFICATE, found {}{}", block.line_number, block.label,
                      is_pkcs7 ? "; convert it with `openssl pkcs7 -print_certs`" : ""));
    }
  }
  if (certificates.empty()) {
    document.throw_missing_block(tls::Errc::unreadable_certificate, "certificate");
  }
  return certificates;
}

struct PasswordRequest {
  std::string_view password;
  bool was_requested = false;
};

int copy_password(char* buffer, int size, int /*is_encrypting*/, void* argument) noexcept {
  PasswordRequest& request = *static_cast<PasswordRequest*>(argument);
  request.was_requested = true;
  return request.password.empty() ? -1 : static_cast<int>(request.password.copy(buffer, size));
}

KeyPtr decode_private_key(const PemDocument& document, std::string_view password) {
  const auto& blocks = document.get_blocks();
  const auto block = std::ranges::find_if(
      blocks, [](const PemBlock& candidate) { return candidate.label.ends_with("PRIVATE KEY"); });
  if (block == blocks.end()) document.throw_missing_block(tls::Errc::unreadable_key, "private key");
  PasswordRequest request{password};
  KeyPtr key(
      PEM_read_bio_PrivateKey(open_pem_block(*block).get(), nullptr, copy_password, &request));
  if (key) return key;
  if (request.was_requested) {
    document.throw_error(tls::Errc::unreadable_key,
                         password.empty() ? "the key is encrypted, and key_password is empty"
                                          : "key_password is wrong");
  }
  document.throw_error(tls::Errc::unreadable_key,
                       std::format("line {}: the {} block is corrupt or in an unsupported format",
                                   block->line_number, block->label));
}

void check_key_matches_leaf(const PemDocument& key_document, const EVP_PKEY& key,
                            const PemDocument& chain_document,
                            const std::vector<CertificatePtr>& chain) {
  const auto match = std::ranges::find_if(chain, [&key](const CertificatePtr& certificate) {
    return X509_check_private_key(certificate.get(), &key) == 1;
  });
  if (match == chain.begin()) return;
  key_document.throw_error(
      tls::Errc::key_mismatch,
      match == chain.end()
          ? std::format("compared with the first certificate in {}", chain_document.get_name())
          : std::format("the key matches certificate {} in {}, which must come first",
                        match - chain.begin() + 1, chain_document.get_name()));
}

TrustStore create_trust_store() {
  TrustStore trust{.store = StorePtr(X509_STORE_new()), .certificates = {}, .revocation_lists = {}};
  check_openssl(trust.store != nullptr, "X509_STORE_new");
  return trust;
}

void add_to_trust_store(TrustStore& trust, const PemDocument& document) {
  trust.certificates = decode_certificates(document);
  for (const CertificatePtr& certificate : trust.certificates) {
    check_openssl(X509_STORE_add_cert(trust.store.get(), certificate.get()) == 1,
                  "X509_STORE_add_cert");
  }
  for (const PemBlock& block : document.get_blocks()) {
    if (block.label != PEM_STRING_X509_CRL) continue;
    CrlPtr list = decode_pem_block<CrlPtr>(document, block, d2i_X509_CRL);
    check_openssl(X509_STORE_add_crl(trust.store.get(), list.get()) == 1, "X509_STORE_add_crl");
    trust.revocation_lists.push_back(std::move(list));
  }
}

std::string get_environment_path(const char* variable) {
  const char* const value = secure_getenv(variable);
  return value != nullptr ? value : "";
}

}  // namespace

void load_identity(SSL_CTX& context, const tls::Identity& identity) {
  const PemDocument chain_document =
      read_pem_option({"certificate", identity.certificate_file, identity.certificate_pem},
                      tls::Errc::unreadable_certificate);
  const std::vector<CertificatePtr> chain = decode_certificates(chain_document);
  const PemOption key_option{"key", identity.key_file, identity.key_pem};
  const PemDocument key_document =
      key_option.is_set() ? read_pem_option(key_option, tls::Errc::unreadable_key) : chain_document;
  const KeyPtr key = decode_private_key(key_document, identity.key_password);
  check_key_matches_leaf(key_document, *key, chain_document, chain);

  // OpenSSL rejects keys and signatures below its security level here.
  const auto check_accepted = [&chain_document](long status) {
    if (status == 1) return;
    chain_document.throw_error(tls::Errc::bad_certificate,
                               describe_openssl_error(take_openssl_error()));
  };
  check_accepted(SSL_CTX_use_certificate(&context, chain.front().get()));
  for (const CertificatePtr& certificate : chain | std::views::drop(1)) {
    check_accepted(SSL_CTX_add1_chain_cert(&context, certificate.get()));
  }
  check_openssl(SSL_CTX_use_PrivateKey(&context, key.get()) == 1, "SSL_CTX_use_PrivateKey");
}

TrustStore load_trust_store(const PemOption& option) {
  TrustStore trust = create_trust_store();
  add_to_trust_store(trust, read_pem_option(option, tls::Errc::unreadable_certificate));
  X509_STORE_set_flags(trust.store.get(), X509_V_FLAG_PARTIAL_CHAIN);
  return trust;
}

TrustStore load_system_trust_store() {
  TrustStore trust = create_trust_store();
  const std::string file = get_environment_path(X509_get_default_cert_file_env());
  const std::string directories = get_environment_path(X509_get_default_cert_dir_env());
  // X509_STORE_set_default_paths would keep the system's path for the variable that is not set.
  if (file.empty() && directories.empty()) {
    check_openssl(X509_STORE_load_path(trust.store.get(), X509_get_default_cert_dir()) == 1,
                  "X509_STORE_load_path");
    X509_STORE_load_file(trust.store.get(), X509_get_default_cert_file());  // It may not exist.
    ERR_clear_error();
  }
  if (!file.empty()) {
    add_to_trust_store(trust, PemDocument::read_file(file, tls::Errc::unreadable_certificate));
  }
  if (!directories.empty()) {
    check_openssl(X509_STORE_load_path(trust.store.get(), directories.c_str()) == 1,
                  "X509_STORE_load_path");
  }
  return trust;
}

bool check_revocation(X509_STORE_CTX& verification,
                      const std::vector<CrlPtr>& revocation_lists) noexcept {
  const STACK_OF(X509)* const chain = X509_STORE_CTX_get0_chain(&verification);
  for (int depth = 0; depth < sk_X509_num(chain); ++depth) {
    X509* const certificate = sk_X509_value(chain, depth);
    // The lists come from the trusted configuration, so their signatures need no verification.
    for (const CrlPtr& list : revocation_lists) {
      X509_REVOKED* entry = nullptr;
      if (X509_CRL_get0_by_cert(list.get(), &entry, certificate) != 1) continue;
      X509_STORE_CTX_set_error_depth(&verification, depth);
      X509_STORE_CTX_set_error(&verification, X509_V_ERR_CERT_REVOKED);
      return false;
    }
  }
  return true;
}

}  // namespace evco::detail
