#include <evco/net/http/http1/stream_body_source.h>
#include <evco/runtime/base/errors.h>
#include <evco/runtime/control/timeout.h>
#include <evco/runtime/schedule.h>

#include <algorithm>
#include <chrono>
#include <format>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace evco::http::http1 {

class StreamBodySource::ReadScope {
 public:
  explicit ReadScope(StreamBodySource& source) : is_reading_(source.is_reading_) {
    if (std::exchange(is_reading_, true))
      throw std::logic_error("Body::read_some: another read is in progress");
  }
  ReadScope(const ReadScope&) = delete;
  ~ReadScope() { is_reading_ = false; }

 private:
  bool& is_reading_;
};

StreamBodySource::StreamBodySource(Stream& stream, MessageKind kind, BodyFraming framing,
                                   HeadLimits limits, Delay timeout)
    : BodySource(kind),
      stream_(&stream),
      loop_(Loop::current()->get_shared_ptr()),
      timeout_(timeout),
      decoder_(kind, framing, limits) {}

Task<std::optional<BufferSlice>> StreamBodySource::read_some() {
  if (Loop::current() != loop_.get()) co_await schedule_on(*loop_);
  if (failure_) std::rethrow_exception(failure_);
  const ReadScope scope(*this);
  try {
    while (!is_complete()) {
      consume_framing();
      if (is_complete()) break;
      const std::size_t buffered_size = get_stream().buffered().size();
      if (const std::size_t count =
              std::min<std::uint64_t>(buffered_size, decoder_.get_data_size());
          count != 0) {
        auto bytes = co_await get_stream().read_exact(count);
        decoder_.consume_data(count);
        check_completion();
        co_return BufferSlice(std::move(*bytes));
      }
      const std::optional<bool> has_input =
          co_await try_with_timeout(timeout_, get_stream().fill(buffered_size + 1));
      if (!has_input) {
        throw create_message_error(get_message_kind(), kRequestTimeout,
                                   std::format("the body made no progress for {} ms",
                                               timeout_.length() / std::chrono::milliseconds(1)));
      }
      if (!*has_input) {
        decoder_.finish_input();
        check_completion();
      }
    }
  } catch (const std::exception&) {
    failure_ = std::current_exception();
    throw;
  }
  co_return std::nullopt;
}

Stream& StreamBodySource::get_stream() const {
  if (stream_ == nullptr)
    throw std::system_error(Errc::closed, "read an HTTP body after its exchange has ended");
  return *stream_;
}

void StreamBodySource::consume_framing() {
  if (decoder_.get_data_size() != 0) return;
  Stream& stream = get_stream();
  stream.consume(decoder_.parse_framing(stream.buffered()));
  check_completion();
}

void StreamBodySource::check_completion() {
  if (is_complete()) trailers_ = decoder_.take_trailers();
}

}  // namespace evco::http::http1
