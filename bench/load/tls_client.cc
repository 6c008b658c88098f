#include <evco/bench/load/tls_client.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <stdexcept>
#include <string>

namespace bench {
namespace {

constexpr const char* kCipher = "TLS_AES_128_GCM_SHA256";
constexpr const char* kGroup = "X25519";

}  // namespace

void throw_tls_error(const std::string& call) {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  throw std::runtime_error(call + ": " + (reason != nullptr ? reason : "the connection failed"));
}

TlsClient::TlsClient() : context_(SSL_CTX_new(TLS_client_method())) {
  SSL_CTX* context = context_.get();
  if (context == nullptr || SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) != 1 ||
      SSL_CTX_set_ciphersuites(context, kCipher) != 1 ||
      SSL_CTX_ctrl(context, SSL_CTRL_SET_GROUPS_LIST, 0, std::string(kGroup).data()) != 1) {
    throw_tls_error("TlsClient");
  }
  SSL_CTX_set_read_ahead(context, 1);
  SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
  SSL_CTX_set_ex_data(context, 0, counts_.get());
  SSL_CTX_sess_set_new_cb(context, on_ticket);
}

TlsSession TlsClient::new_session(int fd) {
  TlsSession session(SSL_new(context_.get()));
  if (!session || SSL_set_fd(session.get(), fd) != 1) throw_tls_error("SSL_new");
  ++counts_->sessions;
  return session;
}

std::string TlsClient::describe_parameters() const {
  const int tickets = counts_->tickets / std::max(counts_->sessions, 1);
  return std::string("TLS 1.3, ") + kCipher + ", " + kGroup + ", " + std::to_string(tickets) +
         " tickets";
}

int TlsClient::on_ticket(SSL* session, SSL_SESSION* /*ticket*/) {
  ++static_cast<Counts*>(SSL_CTX_get_ex_data(SSL_get_SSL_CTX(session), 0))->tickets;
  return 0;  // The ticket is not kept.
}

}  // namespace bench
