#include <evco/net/tls/detail/config.h>
#include <evco/net/tls/detail/server_name.h>
#include <evco/net/tls/detail/session_lifetime.h>
#include <openssl/err.h>

#include <array>
#include <climits>
#include <concepts>
#include <format>
#include <stdexcept>
#include <string>
#include <utility>

namespace evco::detail {
namespace {

/// The TLS 1.2 suites with forward secrecy and authenticated encryption.
constexpr const char* kTls12Ciphers = "ECDHE+AESGCM:ECDHE+CHACHA20";

std::vector<unsigned char> encode_alpn(const std::vector<std::string>& protocols) {
  std::vector<unsigned char> encoded;
  for (const std::string& protocol : protocols) {
    if (protocol.empty() || protocol.size() > UCHAR_MAX) {
      throw std::invalid_argument(std::format(
          "tls::Context: the size of an alpn entry ({}) must be from 1 to 255", protocol.size()));
    }
    encoded.push_back(static_cast<unsigned char>(protocol.size()));
    encoded.append_range(protocol);
  }
  return encoded;
}

void initialize_openssl() {
  // OpenSSL's exit handler would free its state while loops are still running.
  check_openssl(OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, nullptr) == 1, "OPENSSL_init_ssl");
  ERR_clear_error();
}

template <class Options>
  requires std::same_as<Options, tls::ServerOptions> || std::same_as<Options, tls::ClientOptions>
tls::Identity get_identity(const Options& options) {
  return {options.certificate_file, options.key_file, options.key_password, options.certificate_pem,
          options.key_pem};
}

bool has_certificate(const tls::Identity& identity) noexcept {
  return !identity.certificate_file.empty() || !identity.certificate_pem.empty();
}

void enable_client_verification(SSL_CTX& context, const TrustStore& trust, bool is_optional) {
  // Without a session id context, OpenSSL fails every handshake that attempts resumption.
  constexpr std::array<unsigned char, 4> kSessionIdContext = {'e', 'v', 'c', 'o'};
  SSL_CTX_set_session_id_context(&context, kSessionIdContext.data(), kSessionIdContext.size());
  SSL_CTX_set1_cert_store(&context, trust.store.get());
  // A client with several certificates selects one by this list.
  for (const CertificatePtr& certificate : trust.certificates) {
    check_openssl(SSL_CTX_add_client_CA(&context, certificate.get()) == 1, "SSL_CTX_add_client_CA");
  }
  SSL_CTX_set_verify(
      &context, SSL_VERIFY_PEER | (is_optional ? 0 : SSL_VERIFY_FAIL_IF_NO_PEER_CERT), nullptr);
}

/// Whether `configure` installed a check that a resumed handshake would skip.
bool has_custom_verification(SSL_CTX& context) noexcept {
  int (*status_callback)(SSL*, void*) = nullptr;
  SSL_CTX_ctrl(&context, SSL_CTRL_GET_TLSEXT_STATUS_REQ_CB, 0,
               static_cast<void*>(&status_callback));
  return status_callback != nullptr || SSL_CTX_get_verify_callback(&context) != nullptr ||
         X509_STORE_get_verify_cb(SSL_CTX_get_cert_store(&context)) != nullptr;
}

}  // namespace

TlsConfig::TlsConfig(const tls::ServerOptions& options)
    : is_server_(true),
      handshake_timeout_(options.handshake_timeout),
      records_per_key_(options.records_per_key),
      alpn_(encode_alpn(options.alpn)) {
  const PemOption client_ca{"client_ca", options.client_ca_file, options.client_ca_pem};
  if (options.client_certificate_optional && !client_ca.is_set()) {
    throw std::invalid_argument(
        "tls::Context::server: client_certificate_optional requires client_ca_file or "
        "client_ca_pem");
  }
  initialize_openssl();
  if (client_ca.is_set()) trust_ = load_trust_store(client_ca);
  add_server_context(get_identity(options), options);
  for (const tls::Identity& identity : options.more_certificates) {
    add_server_context(identity, options);
  }
}

TlsConfig::TlsConfig(const tls::ClientOptions& options)
    : is_server_(false),
      handshake_timeout_(options.handshake_timeout),
      records_per_key_(options.records_per_key),
      alpn_(encode_alpn(options.alpn)) {
  const tls::Identity identity = get_identity(options);
  if (!has_certificate(identity) && !(identity.key_file.empty() && identity.key_pem.empty())) {
    throw std::invalid_argument(
        "tls::Context::client: key_file and key_pem require certificate_file or certificate_pem");
  }
  initialize_openssl();
  SSL_CTX& context = add_context(options.min_version);
  if (!options.insecure_skip_verification) {
    const PemOption ca{"ca", options.ca_file, options.ca_pem};
    trust_ = ca.is_set() ? load_trust_store(ca) : load_system_trust_store();
    SSL_CTX_set1_cert_store(&context, trust_.store.get());
    SSL_CTX_set_verify(&context, SSL_VERIFY_PEER, nullptr);
  }
  if (has_certificate(identity)) load_identity(context, identity);
  check_openssl(SSL_CTX_set_alpn_protos(&context, alpn_.data(), alpn_.size()) == 0,
                "SSL_CTX_set_alpn_protos");
  if (options.session_cache_size != 0) SessionCache::enable_on(context);
  if (options.configure) options.configure(&context);
  if (options.session_cache_size != 0 && !has_custom_verification(context)) {
    session_cache_ = std::make_unique<SessionCache>(options.session_cache_size);
  }
}

SSL_CTX& TlsConfig::add_context(tls::Version min_version) {
  SslContextPtr owner(SSL_CTX_new(is_server_ ? TLS_server_method() : TLS_client_method()));
  check_openssl(owner != nullptr, "SSL_CTX_new");
  SSL_CTX* const context = contexts_.emplace_back(std::move(owner)).get();
  // The system's policy may require a later version.
  const int version = min_version == tls::Version::kTls13 ? TLS1_3_VERSION : TLS1_2_VERSION;
  if (SSL_CTX_get_min_proto_version(context) < version) {
    check_openssl(SSL_CTX_set_min_proto_version(context, version) == 1,
                  "SSL_CTX_set_min_proto_version");
  }
  check_openssl(SSL_CTX_set_cipher_list(context, kTls12Ciphers) == 1, "SSL_CTX_set_cipher_list");
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION);
  // The configured chain is sent unchanged. OpenSSL would try to build one in every handshake.
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  // Reads a record's header and body with one system call.
  SSL_CTX_set_read_ahead(context, 1);
  // A server resumes with tickets, which need neither memory nor a lock.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_cert_verify_callback(context, verify_peer_chain, this);
  return *context;
}

void TlsConfig::add_server_context(const tls::Identity& identity,
                                   const tls::ServerOptions& options) {
  if (!has_certificate(identity)) {
    throw std::invalid_argument(
        "tls::Context::server: certificate_file or certificate_pem must be set");
  }
  SSL_CTX& context = add_context(options.min_version);
  load_identity(context, identity);
  certificate_selector_.add(context);
  enforce_ticket_deadlines(context);
  if (!alpn_.empty()) SSL_CTX_set_alpn_select_cb(&context, select_protocol, this);
  if (trust_.store)
    enable_client_verification(context, trust_, options.client_certificate_optional);
  if (options.configure) options.configure(&context);
}

int TlsConfig::verify_peer_chain(X509_STORE_CTX* verification, void* config) noexcept {
  const TrustStore& trust = static_cast<const TlsConfig*>(config)->trust_;
  const bool is_valid = X509_verify_cert(verification) == 1 &&
                        check_revocation(*verification, trust.revocation_lists);
  SSL& ssl = *static_cast<SSL*>(
      X509_STORE_CTX_get_ex_data(verification, SSL_get_ex_data_X509_STORE_CTX_idx()));
  if (is_valid) SessionCache::on_chain_verified(ssl, X509_STORE_CTX_get0_chain(verification));
  return is_valid ? 1 : 0;
}

int TlsConfig::select_protocol(SSL* /*ssl*/, const unsigned char** selected,
                               unsigned char* selected_size, const unsigned char* offered,
                               unsigned offered_size, void* config) noexcept {
  const std::vector<unsigned char>& supported = static_cast<const TlsConfig*>(config)->alpn_;
  const int status =
      SSL_select_next_proto(const_cast<unsigned char**>(selected), selected_size, supported.data(),
                            supported.size(), offered, offered_size);
  return status == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

SslPtr TlsConfig::create_ssl() const {
  SslPtr ssl(SSL_new(contexts_.front().get()));
  check_openssl(ssl != nullptr, "SSL_new");
  return ssl;
}

SslPtr TlsConfig::create_server_ssl() const {
  if (!is_server_) throw std::logic_error("tls::accept: context must come from Context::server");
  SslPtr ssl = create_ssl();
  SSL_set_accept_state(ssl.get());
  return ssl;
}

SslPtr TlsConfig::create_client_ssl(std::string_view server_name, std::uint16_t port) const {
  if (is_server_) throw std::logic_error("tls::connect: context must come from Context::client");
  SslPtr ssl = create_ssl();
  SSL_set_connect_state(ssl.get());
  set_expected_server_name(*ssl, server_name);
  if (session_cache_) session_cache_->attach(*ssl, get_expected_server_name(*ssl), port);
  return ssl;
}

}  // namespace evco::detail
