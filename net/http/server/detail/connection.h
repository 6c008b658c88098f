#pragma once

#include <evco/net/http/message/request.h>
#include <evco/net/http/server/detail/service.h>
#include <evco/net/stream/stream.h>
#include <evco/runtime/task/task.h>

#include <memory>

namespace evco::http::detail {

/// All that an idle connection holds.
struct Connection {
  /// The stream's read timeout is the idle timeout. Any other wait for input calls this first.
  void disable_idle_timeout() {
    has_keep_alive_timeout = false;
    stream.set_read_timeout(Delay::forever());
  }

  Stream& stream;
  const Service& service;
  std::shared_ptr<const ConnectionInfo> info{};
  bool has_keep_alive_timeout = false;
};

/// Reads the PROXY header, performs the TLS handshake, and serves requests until the connection
/// ends. It may change thread between requests.
Task<> run_connection(Stream& stream, const Service& service);

}  // namespace evco::http::detail
