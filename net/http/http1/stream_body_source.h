#pragma once

#include <evco/net/http/http1/body_decoder.h>
#include <evco/net/http/message/body_source.h>
#include <evco/net/stream/stream.h>
#include <evco/runtime/base/clock.h>
#include <evco/runtime/loop/loop.h>

#include <exception>
#include <memory>
#include <optional>

namespace evco::http::http1 {

/// Reads one body from a Stream, and no byte after it.
///
/// Protocol: it belongs to the loop on which it was constructed, which must be the stream's. A
/// read moves there first, so the state needs no lock; only `get_size` reads it from elsewhere,
/// between reads. The stream must outlive it, unless `detach_stream` is called.
class StreamBodySource : public BodySource {
 public:
  /// `timeout` limits each wait for input. Past it, a read throws `create_message_error` with 408.
  StreamBodySource(Stream& stream, MessageKind kind, BodyFraming framing, HeadLimits limits,
                   Delay timeout);

  Task<std::optional<BufferSlice>> read_some() override;
  std::optional<std::uint64_t> get_size() const noexcept override {
    return decoder_.get_remaining_size();
  }

  /// Whether the body's last byte has been consumed.
  bool is_complete() const noexcept { return decoder_.is_complete(); }
  /// Whether a read is in progress.
  bool is_reading() const noexcept { return is_reading_; }
  /// Returns the exception that all reads now throw, if any.
  const std::exception_ptr& get_failure() const noexcept { return failure_; }

  /// Makes later reads throw `Errc::closed`, unless the body is complete.
  void detach_stream() noexcept { stream_ = nullptr; }

 protected:
  /// Throws: `Errc::closed` after `detach_stream`.
  Stream& get_stream() const;
  /// Returns the loop on which reads run.
  Loop& get_owner_loop() const noexcept { return *loop_; }

 private:
  class ReadScope;

  void consume_framing();
  void check_completion();

  Stream* stream_;
  const std::shared_ptr<Loop> loop_;
  const Delay timeout_;
  BodyDecoder decoder_;
  std::exception_ptr failure_;
  bool is_reading_ = false;
};

}  // namespace evco::http::http1
