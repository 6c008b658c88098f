#pragma once

#include <evco/net/http/http1/framing.h>
#include <evco/net/http/message/body.h>
#include <evco/net/http/message/body_writer.h>
#include <evco/net/stream/stream.h>

#include <cstdint>
#include <string_view>

namespace evco::http::http1 {

/// Writes one body to a Stream, after its head.
class StreamBodyWriter final : public BodyWriter {
 public:
  /// `stream` must outlive the writer.
  StreamBodyWriter(Stream& stream, BodyFraming framing) noexcept;

  /// Writes all of `body`, and then the last chunk and the trailers if it is chunked.
  ///
  /// Throws: what the body or the stream throws; std::length_error for a size other than the
  /// declared one. After that or a cancellation, the connection must be closed.
  Task<> write_body(Body& body);

  Task<> wait_for_drain() override { return stream_.draining(); }

  /// Whether a write has failed because of the connection, and not because of the body.
  bool has_connection_failed() const noexcept { return has_connection_failed_; }

 private:
  Task<> send_bytes(std::string_view bytes) override;
  Task<> send_file(int file, std::uint64_t offset, std::uint64_t count) override;

  Stream& stream_;
  const bool is_chunked_;
  bool has_connection_failed_ = false;
};

}  // namespace evco::http::http1
