#include <evco/net/http/message/date.h>
#include <evco/net/http/message/error.h>
#include <evco/net/http/middleware/access_log.h>
#include <evco/runtime/base/clock.h>
#include <evco/runtime/base/errors.h>

#include <chrono>
#include <format>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

namespace evco::http {
namespace {

std::string escape_log_text(std::string_view text) {
  std::string escaped;
  for (const char character : text) {
    const unsigned byte = static_cast<unsigned char>(character);
    if (byte < 0x20 || byte > 0x7e || byte == '"' || byte == '\\') {
      escaped += std::format("\\x{:02X}", byte);
    } else {
      escaped += character;
    }
  }
  return escaped;
}

std::string format_log_time() {
  // Rearranges "Sun, 06 Nov 1994 08:49:37 GMT".
  const std::string_view date = detail::get_current_date();
  return std::format("{}/{}/{}:{} +0000", date.substr(5, 2), date.substr(8, 3), date.substr(12, 4),
                     date.substr(17, 8));
}

std::string_view get_version_text(Version version) noexcept {
  if (version == Version::kHttp2) return "HTTP/2.0";
  return version == Version::kHttp10 ? "HTTP/1.0" : "HTTP/1.1";
}

/// Records the request before the handler, which may change or move it.
class AccessLogEntry {
 public:
  explicit AccessLogEntry(const Request& request) {
    const Address& peer = request.get_peer_address();
    prefix_ =
        std::format(R"({} - - [{}] "{} {} {}")", peer.is_ip() ? peer.host() : "-",
                    format_log_time(), request.get_method_name(),
                    escape_log_text(request.get_target()), get_version_text(request.get_version()));
    suffix_ =
        std::format(R"("{}" "{}")", escape_log_text(request.get_header("Referer").value_or("-")),
                    escape_log_text(request.get_header("User-Agent").value_or("-")));
  }

  std::string format_line(int status, std::optional<std::uint64_t> size = std::nullopt) const {
    const auto milliseconds = (Clock::now() - start_time_) / std::chrono::milliseconds(1);
    return std::format("{} {} {} {} {}.{:03}", prefix_, status, size ? std::to_string(*size) : "-",
                       suffix_, milliseconds / 1000, milliseconds % 1000);
  }

 private:
  std::string prefix_;
  std::string suffix_;
  Clock::time_point start_time_ = Clock::now();
};

}  // namespace

AccessLogMiddleware::AccessLogMiddleware(std::function<void(std::string_view line)> write_line)
    : write_line_(std::move(write_line)) {
  if (!write_line_) throw std::invalid_argument("http::AccessLogMiddleware: write_line is empty");
}

Task<Response> AccessLogMiddleware::operator()(Request& request, const Handler& next) const {
  constexpr int kClientClosedRequest = 499;  // nginx's convention.
  const AccessLogEntry entry(request);
  const bool is_head = request.get_method() == Method::kHead;
  Response response;
  try {
    response = co_await next(request);
  } catch (const Error& error) {
    write_line_(entry.format_line(error.get_status()));
    throw;
  } catch (const Cancelled&) {
    write_line_(entry.format_line(kClientClosedRequest));
    throw;
  } catch (...) {
    write_line_(entry.format_line(kInternalServerError));
    throw;
  }
  write_line_(entry.format_line(response.status, is_head ? 0 : response.body().get_size()));
  co_return response;
}

}  // namespace evco::http
