#include <evco/tests/net/http/support.h>

#include <evco/net/http/http1/head_parser.h>
#include <evco/net/http/http1/serializer.h>
#include <evco/net/http/http1/stream_body_source.h>
#include <evco/net/http/http1/stream_body_writer.h>

#include <memory>
#include <stdexcept>
#include <utility>

namespace evco::test {
namespace {

namespace http1 = http::http1;

Task<> write_http1_request(Stream& stream, http::Request& request) {
  const std::optional<std::uint64_t> size = request.body().get_size();
  request.headers.set("Host", "test");
  http1::Serializer serializer;
  const http1::FramingOptions options{.content_length = size, .is_chunked = !size};
  co_await stream.write(serializer.format_request_head(
      request.get_method_name(), request.get_target(), request.headers, options));
  using Kind = http1::BodyFraming::Kind;
  http1::StreamBodyWriter writer(stream, {size ? Kind::kLength : Kind::kChunked, size.value_or(0)});
  co_await writer.write_body(request.body());
}

Task<ReceivedResponse> fetch_over_http1(http::Handler handler, http::Request request,
                                        http::ServerOptions options) {
  auto streams = Stream::pair();
  Stream& client = streams.first;
  JoinHandle<> server =
      spawn(http::serve_connection(std::move(streams.second), handler, std::move(options)));
  auto results = co_await when_all(read_response(client, request.get_method()),
                                   write_http1_request(client, request));
  co_await client.close();
  co_await server;
  co_return std::move(std::get<0>(results));
}

Task<> serve_and_ignore_stream_errors(Stream stream, http::Handler handler,
                                      http::ServerOptions options) {
  try {
    co_await http::serve_connection(std::move(stream), handler, std::move(options));
  } catch (const std::system_error&) {
    co_return;  // The test has dropped its end.
  }
}

}  // namespace

std::string ReceivedResponse::get_header(std::string_view name) const {
  return std::string(headers.get(name).value_or("(none)"));
}

Task<ReceivedResponse> read_response(Stream& stream, http::Method method) {
  http1::HeadParser parser(http::MessageKind::kResponse, {});
  while (!parser.parse(stream.buffered())) {
    if (!co_await stream.fill(stream.buffered().size() + 1))
      throw std::runtime_error("the connection ended before a response");
  }
  http::Response response(parser.get_status(), parser.copy_headers());
  const http1::MessageFraming framing =
      http1::get_response_framing(response.headers, parser.get_version(), response.status, method);
  stream.consume(parser.get_size());
  response.body() = http::Body::from_source(std::make_shared<http1::StreamBodySource>(
      stream, http::MessageKind::kResponse, framing.body, http1::HeadLimits(), Delay::forever()));
  co_return co_await receive_response(std::move(response));
}

Task<ReceivedResponse> receive_response(http::Response response) {
  ReceivedResponse received{.status = response.status, .headers = response.headers};
  try {
    while (const auto bytes = co_await response.body().read_some()) received.body += *bytes;
  } catch (const std::runtime_error&) {
    received.is_truncated = true;
  }
  received.trailers = response.body().get_trailers();
  co_return received;
}

Stream connect_in_memory(const http::Handler& handler, http::ServerOptions options) {
  auto [client, server] = Stream::pair();
  spawn(serve_and_ignore_stream_errors(std::move(server), handler, std::move(options)));
  return std::move(client);
}

std::vector<HttpProtocol> get_http_protocols() { return {{"Http1", fetch_over_http1}}; }

http::ServerOptions ErrorLog::create_options() {
  return {.on_error = [this](const std::exception_ptr& error, const Address& /*peer*/) {
    messages.push_back(describe_exception(error));
  }};
}

Task<http::Response> echo_body(http::Request& request) {
  co_return http::Response::text(co_await request.body().read_all());
}

int get_error_status(const std::function<void()>& function) {
  try {
    function();
  } catch (const http::Error& error) {
    return error.get_status();
  }
  return 0;
}

}  // namespace evco::test
