#pragma once

// TLS on any Stream. This is the only header that a program needs.

#include <evco/net/stream/stream.h>
#include <evco/net/tls/context.h>
#include <evco/net/tls/errors.h>
#include <evco/net/tls/info.h>
#include <evco/net/tls/options.h>
#include <evco/runtime/task/task.h>

#include <string>

namespace evco::tls {

/// Performs the server side of a handshake on the stream's loop, and returns the same connection
/// with a TLS layer. Its server, timeouts and limits are unchanged.
///
/// The stream may have been used. Buffered output is sent first, as plain text. Buffered input is
/// treated as the start of the handshake, so it is never returned as protected data.
///
/// Throws: std::system_error with an `Errc` or the connection's error; TimedOut after the context's
/// `handshake_timeout`; std::logic_error for a client context. The connection is then closed.
/// Cancellation: closes the connection.
Task<Stream> accept(Stream stream, Context context);

/// Performs the client side of a handshake. `server_name` is the host name or IP address, without a
/// port, that the subjectAltName of the server's certificate must match. A session that `context`
/// has cached for this name and the peer's port is resumed.
///
/// In TLS 1.3 the client finishes first, so the first read throws if the server rejects the
/// client's certificate.
///
/// Throws: as `accept` does, and std::invalid_argument if `server_name` is not such a name.
/// Cancellation: closes the connection.
Task<Stream> connect(Stream stream, Context context, std::string server_name);

}  // namespace evco::tls
