#pragma once

#include <evco/net/tls/detail/openssl.h>

#include <ctime>

// A resumed handshake verifies no certificate, and in TLS 1.3 it issues new tickets. So each full
// handshake sets a deadline that all sessions derived from it inherit (RFC 8446, section 4.6.1).
namespace evco::detail {

/// Returns the time at which `ssl` checks certificates: the current time, unless overridden.
std::time_t get_verification_time(SSL& ssl) noexcept;

/// Returns the deadline for a full handshake: the end of the context's session timeout, or the
/// earliest expiry of the local certificate or one in `peer_chain`, which may be null.
std::time_t compute_session_deadline(SSL& ssl, const STACK_OF(X509) * peer_chain) noexcept;

/// Makes the server `context` store the deadline in its tickets, and ignore them after it.
void enforce_ticket_deadlines(SSL_CTX& context);

}  // namespace evco::detail
