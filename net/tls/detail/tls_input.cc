// The handshake and the receiving half of TlsTransport.

#include <evco/net/address/detail/address_text.h>
#include <evco/net/tls/detail/tls_transport.h>
#include <evco/net/tls/errors.h>
#include <evco/runtime/base/errors.h>
#include <openssl/err.h>

#include <utility>

namespace evco::detail {
namespace {

/// Far more than sending leaves pending. Only replies to a peer that does not read can reach it.
constexpr std::size_t kMaxPendingOutputBytes = 256 * 1024;

Negotiated get_negotiated_parameters(const SSL& session) {
  const unsigned char* alpn = nullptr;
  unsigned alpn_size = 0;
  SSL_get0_alpn_selected(&session, &alpn, &alpn_size);
  const char* const host = SSL_get_servername(&session, TLSEXT_NAMETYPE_host_name);
  X509* const peer = SSL_get1_peer_certificate(&session);
  return {
      .version =
          SSL_version(&session) >= TLS1_3_VERSION ? tls::Version::kTls13 : tls::Version::kTls12,
      .resumed = SSL_session_reused(&session) == 1,
      .cipher = SSL_CIPHER_standard_name(SSL_get_current_cipher(&session)),
      .alpn = {alpn, alpn + alpn_size},
      .server_name = canonicalize_host(host != nullptr ? host : ""),
      .peer = peer != nullptr ? std::shared_ptr<X509>(peer, X509_free) : nullptr,
  };
}

}  // namespace

TlsTransport::TlsTransport(std::shared_ptr<const TlsConfig> config, SslPtr session)
    : config_(std::move(config)), bio_(*session), session_(std::move(session)) {}

IoResult TlsTransport::receive_records(std::span<char> buffer) {
  if (get_pending_output_size() > kMaxPendingOutputBytes) [[unlikely]] {
    failure_ = {tls::Errc::protocol_error, "the peer does not read the answers to its messages"};
    is_broken_ = true;
  }
  if (failure_.code) [[unlikely]] {
    // Input that is unread at the close would reset the connection, ahead of the alert.
    bio_.get_next_layer().receive(buffer);
    return {.error = failure_.code};
  }
  bio_.begin_receiving();
  if (!negotiated_ && !do_handshake()) [[unlikely]]
    return classify_read_failure();
  const IoResult result = decrypt(buffer);
  if (result.would_block) release_buffers();
  return result;
}

// OpenSSL frees its buffers after each record, except for the output buffer that it allocates on
// receiving a session ticket or a key update.
void TlsTransport::release_buffers() {
  // Before 3.0.14 it would also free an input buffer that holds a record's header.
  const bool between_records = std::string_view(SSL_rstate_string(session_.get())) == "RH";
  if (between_records && SSL_has_pending(session_.get()) == 0) SSL_free_buffers(session_.get());
}

bool TlsTransport::do_handshake() {
  if (SSL_do_handshake(session_.get()) != 1) return false;
  negotiated_ = get_negotiated_parameters(*session_);
  return true;
}

IoResult TlsTransport::decrypt(std::span<char> buffer) {
  std::size_t total = 0;
  while (total < buffer.size()) {
    // This saves the call that would find nothing.
    if (bio_.would_block() && !bio_.get_input_error() && SSL_has_pending(session_.get()) == 0) {
      return {.bytes = total, .would_block = true};
    }
    std::size_t count = 0;
    if (SSL_read_ex(session_.get(), buffer.data() + total, buffer.size() - total, &count) != 1) {
      IoResult outcome = classify_read_failure();
      outcome.bytes = total;
      return outcome;
    }
    total += count;
  }
  return {.bytes = total};
}

// SSL_get_error is of no use while the thread's error queue may hold what other code has left
// there, and asking the BIO saves emptying the queue before every call.
IoResult TlsTransport::classify_read_failure() {
  if (!bio_.needs_input()) {
    // A fatal alert counts as a shutdown too, but every failure puts the session back "in init".
    const bool closed = (SSL_get_shutdown(session_.get()) & SSL_RECEIVED_SHUTDOWN) != 0;
    if (closed && SSL_in_init(session_.get()) == 0) return {.eof = true};
    record_failure();
  } else if (const std::error_code error = bio_.get_input_error()) {
    failure_.code = error;
    if (error == Errc::unexpected_eof) {
      failure_.details = negotiated_ ? "truncated: the connection closed without TLS's close_notify"
                                     : "the peer closed the connection";
    }
  }
  if (failure_.code) return {.error = failure_.code};
  // The read budget is exhausted, so the stream retries after the loop's other work. The remaining
  // input may be in a lower layer's buffer, for which the descriptor is not readable.
  if (!bio_.would_block()) on_ready_();
  return {.would_block = true};
}

void TlsTransport::record_failure() {
  const OpensslError error = take_openssl_error(ERR_LIB_SSL);
  is_broken_ = true;
  failure_ = error != 0 ? diagnose_failure(*session_, error)
                        : TlsFailure{Errc::unexpected_eof, "the peer ended the TLS session"};
}

}  // namespace evco::detail
