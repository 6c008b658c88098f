#include <evco/net/tls/detail/openssl.h>
#include <evco/runtime/base/errors.h>
#include <evco/tests/net/tls/certificates.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>
#include <openssl/x509v3.h>

#include <atomic>
#include <concepts>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <utility>

namespace evco::test {
namespace {

using evco::detail::check_openssl;
using evco::detail::Owned;

class TemporaryDirectory {
 public:
  TemporaryDirectory() {
    const char* const base = std::getenv("TEST_TMPDIR");
    path_ = std::string(base != nullptr ? base : "/tmp") + "/certificates.XXXXXX";
    if (mkdtemp(path_.data()) == nullptr) throw_errno("mkdtemp " + path_);
  }
  ~TemporaryDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

int allocate_number() {
  static std::atomic<int> last = 0;
  return ++last;
}

template <std::invocable<BIO*> Write>
std::string write_to_string(Write write) {
  const evco::detail::BioPtr text(BIO_new(BIO_s_mem()));
  check_openssl(text && write(text.get()) == 1, "writing PEM");
  char* data = nullptr;
  const long size = BIO_get_mem_data(text.get(), &data);
  return {data, data + size};
}

std::string format_alternative_names(const std::vector<std::string>& names) {
  std::string list;
  for (const std::string& name : names) {
    const bool is_address = name.find(':') != std::string::npos ||
                            name.find_first_not_of("0123456789.") == std::string::npos;
    list += std::string(list.empty() ? "" : ",") + (is_address ? "IP:" : "DNS:") + name;
  }
  return list;
}

/// A new key and a certificate for it.
class SignedCertificate {
 public:
  /// Signs itself if there is no `issuer`.
  SignedCertificate(const CertificateOptions& options, bool is_authority,
                    const SignedCertificate* issuer)
      : key_(options.is_rsa ? EVP_RSA_gen(2048) : EVP_EC_gen("P-256")),
        certificate_(X509_new()),
        issuer_(issuer ? *issuer : *this) {
    check_openssl(key_ && certificate_, "EVP_PKEY_Q_keygen");
    X509* const certificate = certificate_.get();
    X509_set_version(certificate, X509_VERSION_3);
    ASN1_INTEGER_set(X509_get_serialNumber(certificate), allocate_number());
    X509_gmtime_adj(X509_getm_notBefore(certificate),
                    std::chrono::seconds(options.valid_from).count());
    X509_gmtime_adj(X509_getm_notAfter(certificate),
                    std::chrono::seconds(options.valid_until).count());
    X509_set_pubkey(certificate, key_.get());
    const auto* const name = reinterpret_cast<const unsigned char*>(options.common_name.c_str());
    check_openssl(X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName,
                                             MBSTRING_UTF8, name, -1, -1, 0) == 1,
                  "setting the common name");
    X509_set_issuer_name(certificate, X509_get_subject_name(issuer_.certificate_.get()));
    add_extension(NID_subject_key_identifier, "hash");
    add_extension(NID_authority_key_identifier, "keyid:always");
    add_extension(NID_basic_constraints, is_authority ? "critical,CA:TRUE" : "CA:FALSE");
    add_extension(NID_key_usage,
                  is_authority ? "critical,keyCertSign" : "critical,digitalSignature");
    if (!is_authority) add_extension(NID_ext_key_usage, options.purposes);
    if (!options.names.empty())
      add_extension(NID_subject_alt_name, format_alternative_names(options.names));
    check_openssl(X509_sign(certificate, issuer_.key_.get(), EVP_sha256()) > 0, "X509_sign");
  }

  std::string encode_certificate() const {
    return write_to_string(
        [this](BIO* text) { return PEM_write_bio_X509(text, certificate_.get()); });
  }

  std::string encode_key(std::string password) const {
    return write_to_string([&](BIO* text) {
      return PEM_write_bio_PrivateKey(text, key_.get(),
                                      password.empty() ? nullptr : EVP_aes_128_cbc(), nullptr, 0,
                                      nullptr, password.data());
    });
  }

  std::string encode_revocation_list(X509& revoked) const {
    const evco::detail::CrlPtr list(X509_CRL_new());
    const Owned<ASN1_TIME, ASN1_TIME_free> now(X509_gmtime_adj(nullptr, 0));
    X509_REVOKED* const entry = X509_REVOKED_new();
    X509_REVOKED_set_serialNumber(entry, X509_get_serialNumber(&revoked));
    X509_REVOKED_set_revocationDate(entry, now.get());
    X509_CRL_add0_revoked(list.get(), entry);
    X509_CRL_set_issuer_name(list.get(), X509_get_subject_name(certificate_.get()));
    X509_CRL_set1_lastUpdate(list.get(), now.get());
    check_openssl(X509_CRL_sign(list.get(), key_.get(), EVP_sha256()) > 0, "X509_CRL_sign");
    return write_to_string([&list](BIO* text) { return PEM_write_bio_X509_CRL(text, list.get()); });
  }

 private:
  void add_extension(int id, const std::string& value) {
    X509V3_CTX context{};
    X509V3_set_ctx(&context, issuer_.certificate_.get(), certificate_.get(), nullptr, nullptr, 0);
    const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
        X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()));
    check_openssl(extension && X509_add_ext(certificate_.get(), extension.get(), -1) == 1,
                  value.c_str());
  }

  Owned<EVP_PKEY, EVP_PKEY_free> key_;
  Owned<X509, X509_free> certificate_;
  const SignedCertificate& issuer_;  // Used only during construction.
};

}  // namespace

struct Authority::State {
  explicit State(const State* parent)
      : own({.common_name = "evco test authority " + std::to_string(allocate_number()),
             .names = {}},
            /*is_authority=*/true, parent != nullptr ? &parent->own : nullptr),
        file(write_temporary_file(own.encode_certificate())),
        chain(parent != nullptr ? own.encode_certificate() + parent->chain : "") {}

  SignedCertificate own;
  std::string file;
  std::string chain;  // Up to the root, and without it.
};

Authority::Authority() : Authority(nullptr) {}

Authority::Authority(const State* parent) : state_(std::make_shared<const State>(parent)) {}

Authority Authority::intermediate() const { return Authority(state_.get()); }

const std::string& Authority::certificate_file() const { return state_->file; }

CertificateFiles Authority::issue(const CertificateOptions& options) const {
  const SignedCertificate leaf(options, /*is_authority=*/false, &state_->own);
  return {.certificate_file = write_temporary_file(leaf.encode_certificate() + state_->chain),
          .key_file = write_temporary_file(leaf.encode_key(options.key_password))};
}

std::string Authority::create_revocation_list(const std::string& certificate_file) const {
  const evco::detail::BioPtr input(BIO_new_file(certificate_file.c_str(), "re"));
  check_openssl(input != nullptr, "BIO_new_file");
  const evco::detail::CertificatePtr revoked(
      PEM_read_bio_X509(input.get(), nullptr, nullptr, nullptr));
  check_openssl(revoked != nullptr, "PEM_read_bio_X509");
  return state_->own.encode_revocation_list(*revoked);
}

std::string write_temporary_file(const std::string& contents) {
  static const TemporaryDirectory kDirectory;
  std::string path = kDirectory.path() + "/" + std::to_string(allocate_number()) + ".pem";
  std::ofstream file(path, std::ios::binary);
  if (!(file << contents << std::flush)) throw std::runtime_error("cannot write " + path);
  return path;
}

}  // namespace evco::test
