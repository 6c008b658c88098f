#include <evco/net/http/message/body.h>
#include <evco/net/http/message/detail/file_source.h>
#include <evco/net/http/message/detail/producer_source.h>
#include <evco/runtime/base/errors.h>
#include <evco/runtime/base/no_destructor.h>

#include <format>
#include <stdexcept>

namespace evco::http {

Body Body::from_file(std::shared_ptr<const Descriptor> file, std::uint64_t offset,
                     std::uint64_t count) {
  if (!file || !*file) throw std::invalid_argument("Body::from_file: file is not open");
  return from_source(detail::create_file_source(std::move(file), offset, count));
}

Body Body::from_erased_producer(std::function<Task<>(BodyWriter&)> producer,
                                std::optional<std::uint64_t> size) {
  return from_source(detail::create_producer_source(std::move(producer), size));
}

Task<std::optional<BufferSlice>> Body::read_some() {
  if (!bytes_.empty()) co_return std::exchange(bytes_, {});
  // A copy, since the Body may be moved or replaced during the wait.
  const std::shared_ptr<BodySource> source = source_;
  if (!source) co_return std::nullopt;
  co_return co_await source->read_some();
}

Task<std::string> Body::read_all(std::size_t max_bytes) {
  const auto check_size = [&](std::uint64_t size) {
    if (size <= max_bytes) return;
    throw create_message_error(get_message_kind(), kContentTooLarge,
                               std::format("the body exceeds the limit of {} bytes", max_bytes));
  };
  check_size(get_size().value_or(bytes_.size()));
  std::string content(bytes_);
  bytes_ = {};
  const std::shared_ptr<BodySource> source = source_;
  if (!source) co_return content;
  try {
    while (const std::optional<BufferSlice> bytes = co_await source->read_some()) {
      content += *bytes;
      if (content.size() > max_bytes) break;
    }
  } catch (const Cancelled&) {
    bytes_ = content;
    throw;
  }
  if (content.size() > max_bytes) bytes_ = content;  // So that the body cannot be read with a gap.
  check_size(content.size());
  co_return content;
}

Task<> Body::write_to(BodyWriter& writer) {
  const std::shared_ptr<BodySource> source = source_;
  const BufferSlice bytes = std::exchange(bytes_, {});
  if (!bytes.empty()) co_await writer.write(bytes);
  if (source) co_await source->write_to(writer);
}

const Headers& Body::get_trailers() const noexcept {
  static const NoDestructor<Headers> kNoTrailers;
  return source_ ? source_->get_trailers() : kNoTrailers.value;
}

void Body::retain_owner(std::shared_ptr<const void> owner) {
  if (source_) source_->retain_owner(std::move(owner));
}

}  // namespace evco::http
