#include <evco/net/http/message/error.h>

#include <format>

namespace evco::http {

Error::Error(int status, const std::string& message)
    : std::runtime_error(message.empty() ? std::string(get_reason_phrase(status)) : message),
      status_(status) {
  if (status < 400 || status > 599) {
    throw std::invalid_argument(
        std::format("http::Error: status ({}) must be from 400 to 599", status));
  }
}

}  // namespace evco::http
