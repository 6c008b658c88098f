#include <evco/net/http/message/body_source.h>

namespace evco::http {

Error create_message_error(MessageKind kind, int status, const std::string& message) {
  if (kind == MessageKind::kRequest) return Error(status, message);
  return Error(status == kRequestTimeout ? kGatewayTimeout : kBadGateway, message);
}

const std::shared_ptr<BodySource::OwnerList>& BodySource::get_owners() {
  if (!owners_) owners_ = std::make_shared<OwnerList>();
  return owners_;
}

Task<> BodySource::write_to(BodyWriter& writer) {
  while (const std::optional<BufferSlice> bytes = co_await read_some())
    co_await writer.write(*bytes);
  if (!trailers_.empty()) writer.trailers = trailers_;
}

}  // namespace evco::http
