#pragma once

#include <evco/net/http/http1/stream_body_source.h>

#include <optional>
#include <string_view>
#include <utility>

namespace evco::http::detail {

/// The body of an HTTP/1.1 request. It sends 100 Continue before the first read, so a handler that
/// rejects the request spares the client the upload.
class RequestBodySource final : public http1::StreamBodySource {
 public:
  RequestBodySource(Stream& stream, const http1::MessageFraming& framing, http1::HeadLimits limits,
                    Delay timeout)
      : StreamBodySource(stream, MessageKind::kRequest, framing.body, limits, timeout),
        expects_continue_(framing.expects_continue) {}

  Task<std::optional<BufferSlice>> read_some() override;

  /// Returns whether the client still waits for 100 Continue, which this will then not send.
  bool take_continue_expectation() noexcept { return std::exchange(expects_continue_, false); }

  /// Makes `read_some` throw `Errc::closed`, so that only the base class's can read.
  void reject_other_readers() noexcept { is_discarded_ = true; }

  static constexpr std::string_view kContinueResponse = "HTTP/1.1 100 Continue\r\n\r\n";

 private:
  bool expects_continue_;
  bool is_discarded_ = false;
};

}  // namespace evco::http::detail
