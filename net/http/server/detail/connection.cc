#include <evco/net/http/server/detail/connection.h>
#include <evco/net/http/server/detail/http1_session.h>
#include <evco/net/http/server/detail/proxy_protocol.h>
#include <evco/net/tls/tls.h>
#include <evco/runtime/block_pool.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/control/when_any.h>

#include <optional>
#include <stdexcept>
#include <utility>

namespace evco::http::detail {
namespace {

Task<> read_proxy_header(Stream& stream, ConnectionInfo& info) {
  for (;;) {
    if (const std::optional<ProxyHeader> header = parse_proxy_header(stream.buffered())) {
      stream.consume(header->size);
      if (header->source.is_ip()) {
        info.peer_address = header->source;
        info.local_address = header->destination;
      }
      co_return;
    }
    if (!co_await stream.fill(stream.buffered().size() + 1)) {
      throw std::runtime_error("the PROXY protocol header is truncated");
    }
  }
}

/// Returns false if the connection ends, times out or is drained first. `next_request` would count
/// the first bytes as a request, and a drain would then end the connection after its handshake.
Task<bool> wait_for_first_byte(Stream& stream, Delay timeout) {
  try {
    const auto results =
        co_await when_any(with_timeout(timeout, stream.fill(1)), stream.draining());
    co_return std::get<0>(results).value_or(false);
  } catch (const std::system_error&) {
    co_return false;
  }
}

/// Sets `connection.info`, or leaves it null if the connection is unusable.
Task<> accept_connection(Connection& connection) {
  Stream& stream = connection.stream;
  const ServerOptions& options = connection.service.options;
  ConnectionInfo info{.peer_address = stream.peer_address(),
                      .local_address = stream.local_address()};
  try {
    if (options.proxy_protocol) {
      if (!co_await wait_for_first_byte(stream, options.head_timeout)) co_return;
      co_await with_timeout(options.head_timeout, read_proxy_header(stream, info));
    }
    if (options.tls) {
      if (!co_await wait_for_first_byte(stream, options.head_timeout)) co_return;
      stream = co_await tls::accept(std::move(stream), *options.tls);
      if (std::optional<tls::Info> tls_info = tls::info(stream))
        info.tls = std::make_shared<const tls::Info>(std::move(*tls_info));
    }
  } catch (const std::runtime_error&) {
    if (options.server.on_error)
      connection.service.report_failure(std::current_exception(), info.peer_address);
    co_return;
  }
  connection.info = std::allocate_shared<ConnectionInfo>(BlockAllocator<char>(), std::move(info));
}

}  // namespace

Task<> run_connection(Stream& stream, const Service& service) {
  set_task_name("an HTTP connection");
  Connection connection{stream, service};
  connection.disable_idle_timeout();
  co_await accept_connection(connection);
  if (!connection.info) co_return;
  stream.set_read_timeout(service.options.head_timeout);
  for (;;) {
    try {
      if (!co_await stream.next_request()) co_return;
    } catch (const std::system_error&) {
      co_return;  // A timeout or a disconnect is the normal end of an idle connection.
    }
    if (!co_await Http1Session::serve_buffered_requests(connection)) co_return;
    if (!std::exchange(connection.has_keep_alive_timeout, true))
      stream.set_read_timeout(service.options.keep_alive_timeout);
  }
}

}  // namespace evco::http::detail
