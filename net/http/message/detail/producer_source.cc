#include <evco/net/http/message/detail/producer_source.h>
#include <evco/runtime/base/errors.h>
#include <evco/runtime/loop/loop.h>
#include <evco/runtime/sync/channel.h>
#include <evco/runtime/task/result.h>

#include <exception>
#include <stdexcept>
#include <utility>

namespace evco::http::detail {
namespace {

using BodyProducer = std::function<Task<>(BodyWriter&)>;

/// Passes a producer's bytes to the reader, and closes the channel when it is destroyed.
class ChannelWriter final : public BodyWriter {
 public:
  ChannelWriter(const Channel<BufferSlice>& channel, std::optional<std::uint64_t> size)
      : BodyWriter(size), channel_(channel) {}
  ~ChannelWriter() override { channel_.close(); }

 private:
  Task<> send_bytes(std::string_view bytes) override { co_await channel_.send(BufferSlice(bytes)); }

  Channel<BufferSlice> channel_;
};

class ProducerSource final : public BodySource {
 public:
  ProducerSource(BodyProducer producer, std::optional<std::uint64_t> size)
      : BodySource(MessageKind::kRequest), producer_(std::move(producer)), remaining_size_(size) {}
  ~ProducerSource() override { task_.cancel(); }

  Task<std::optional<BufferSlice>> read_some() override {
    if (failure_) std::rethrow_exception(failure_);
    if (is_complete_) co_return std::nullopt;
    if (!channel_) start_producer();
    if (std::optional<BufferSlice> bytes = co_await channel_->receive()) {
      if (remaining_size_) *remaining_size_ -= bytes->size();
      co_return bytes;
    }
    Result<Headers> trailers = co_await as_result(task_);
    failure_ = trailers.exception();
    trailers_ = std::move(trailers).value();
    is_complete_ = true;
    co_return std::nullopt;
  }

  Task<> write_to(BodyWriter& writer) override {
    if (channel_ || is_complete_) co_return co_await BodySource::write_to(writer);
    const BodyProducer producer = take_producer();
    co_await producer(writer);
    if (remaining_size_) remaining_size_ = 0;
    is_complete_ = true;
  }

  std::optional<std::uint64_t> get_size() const noexcept override { return remaining_size_; }

 private:
  /// A cancelled producer runs on until its next wait, so its task holds the owners.
  static Task<Headers> run_producer(std::shared_ptr<OwnerList> /*owners*/, BodyProducer producer,
                                    std::unique_ptr<ChannelWriter> writer) {
    co_await producer(*writer);
    writer->check_complete();
    co_return std::move(writer->trailers);
  }

  BodyProducer take_producer() {
    if (!producer_) throw std::logic_error("http::Body: the producer has already been started");
    return std::exchange(producer_, nullptr);
  }

  void start_producer() {
    const Channel<BufferSlice> channel(1);
    task_ = spawn(run_producer(get_owners(), take_producer(),
                               std::make_unique<ChannelWriter>(channel, remaining_size_)));
    channel_ = channel;
  }

  BodyProducer producer_;
  std::optional<std::uint64_t> remaining_size_;
  std::optional<Channel<BufferSlice>> channel_;
  JoinHandle<Headers> task_;
  std::exception_ptr failure_;
  bool is_complete_ = false;
};

}  // namespace

std::shared_ptr<BodySource> create_producer_source(BodyProducer producer,
                                                   std::optional<std::uint64_t> size) {
  return std::make_shared<ProducerSource>(std::move(producer), size);
}

}  // namespace evco::http::detail
