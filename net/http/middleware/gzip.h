#pragma once

#include <evco/net/http/handler/handler.h>

#include <cstdint>

namespace evco::http {

/// The options of GzipMiddleware.
struct GzipOptions {
  /// From 1, the fastest, to 9, the smallest.
  int level = 4;
  /// A body that is known to be smaller is not compressed.
  std::uint64_t min_bytes = 1024;
};

/// Middleware that compresses text, JSON, XML, JavaScript and WebAssembly responses for clients
/// that accept gzip. Each write of a producer is sent without delay. It skips event streams,
/// partial responses, and those with Content-Encoding or "Cache-Control: no-transform".
class GzipMiddleware {
 public:
  /// Throws: std::invalid_argument unless `level` is from 1 to 9.
  explicit GzipMiddleware(GzipOptions options = {});

  /// Calls `next`, and replaces the body of its response.
  HandlerResult operator()(Request& request, const Handler& next) const;

 private:
  GzipOptions options_;
};

}  // namespace evco::http
