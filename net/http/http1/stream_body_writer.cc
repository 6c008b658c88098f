#include <evco/net/http/http1/serializer.h>
#include <evco/net/http/http1/stream_body_writer.h>

#include <optional>
#include <system_error>

namespace evco::http::http1 {
namespace {

/// Whether `error` can come only from a connection, and not from reading a file.
bool is_connection_error(std::error_code error) noexcept {
  return error == std::errc::connection_reset || error == std::errc::broken_pipe ||
         error == std::errc::not_connected || error == std::errc::timed_out ||
         error == std::errc::host_unreachable || error == std::errc::network_unreachable ||
         error == Errc::closed;
}

}  // namespace

StreamBodyWriter::StreamBodyWriter(Stream& stream, BodyFraming framing) noexcept
    : BodyWriter(framing.kind == BodyFraming::Kind::kLength ? std::optional(framing.length)
                                                            : std::nullopt),
      stream_(stream),
      is_chunked_(framing.kind == BodyFraming::Kind::kChunked) {}

Task<> StreamBodyWriter::write_body(Body& body) {
  co_await body.write_to(*this);
  check_complete();
  if (!is_chunked_) co_return;
  Serializer serializer;
  try {
    co_await stream_.write(serializer.format_last_chunk(trailers));
  } catch (const std::system_error&) {
    has_connection_failed_ = true;
    throw;
  }
}

Task<> StreamBodyWriter::send_bytes(std::string_view bytes) {
  try {
    if (is_chunked_) {
      const ChunkHeader header(bytes.size());
      co_await stream_.write(header.get_text(), bytes, "\r\n");
    } else {
      co_await stream_.write(bytes);
    }
  } catch (const std::system_error&) {
    has_connection_failed_ = true;
    throw;
  }
}

Task<> StreamBodyWriter::send_file(int file, std::uint64_t offset, std::uint64_t count) {
  if (is_chunked_) co_return co_await BodyWriter::send_file(file, offset, count);
  try {
    co_await stream_.send_file(file, offset, count);
  } catch (const std::system_error& error) {
    has_connection_failed_ = is_connection_error(error.code());
    throw;
  }
}

}  // namespace evco::http::http1
