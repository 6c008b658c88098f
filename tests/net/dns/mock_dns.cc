#include <arpa/inet.h>
#include <evco/runtime/control/sleep.h>
#include <evco/runtime/control/task_group.h>
#include <evco/runtime/control/when_any.h>
#include <evco/tests/net/dns/mock_dns.h>

#include <cstdlib>
#include <utility>

namespace evco::test {
namespace {

using Status = MockDns::Status;

constexpr std::size_t kHeaderSize = 12;
constexpr std::size_t kTypeA = 1;
constexpr std::size_t kTypeAaaa = 28;
constexpr std::size_t kClassInternet = 1;

std::size_t decode_uint16(std::string_view bytes, std::size_t offset) {
  return static_cast<unsigned char>(bytes.at(offset)) * 256 +
         static_cast<unsigned char>(bytes.at(offset + 1));
}

std::string encode_uint16(std::size_t value) {
  return {static_cast<char>(value / 256), static_cast<char>(value % 256)};
}

MockDns::Query parse_query(std::string_view message) {
  std::string name;
  std::size_t offset = kHeaderSize;
  while (const std::size_t length = static_cast<unsigned char>(message.at(offset++))) {
    if (!name.empty()) name += '.';
    name += message.substr(offset, length);
    offset += length;
  }
  return {name, decode_uint16(message, offset) == kTypeA};
}

std::size_t get_header_flags(Status status) {
  constexpr std::size_t kRecursiveResponse = 0x8180;
  switch (status) {
    case Status::kServerFailure:
      return kRecursiveResponse | 2;
    case Status::kNameError:
      return kRecursiveResponse | 3;
    case Status::kRefused:
      return kRecursiveResponse | 5;
    case Status::kTruncated:
      return kRecursiveResponse | 0x200;
    default:
      return kRecursiveResponse;
  }
}

std::string encode_response(std::string_view request, const MockDns::Response& response) {
  const auto [name, is_ipv4] = parse_query(request);
  std::size_t record_count = 0;
  std::string records;
  for (const std::string& host : response.hosts) {
    if (response.status != Status::kSuccess) break;
    std::string ip(is_ipv4 ? 4 : 16, '\0');
    if (inet_pton(is_ipv4 ? AF_INET : AF_INET6, host.c_str(), ip.data()) != 1) continue;
    // The first field is a compression pointer to the question's name.
    records += encode_uint16(0xC000 + kHeaderSize) + encode_uint16(is_ipv4 ? kTypeA : kTypeAaaa) +
               encode_uint16(kClassInternet) + encode_uint16(0) +
               encode_uint16(response.ttl_seconds) + encode_uint16(ip.size()) + ip;
    ++record_count;
  }
  const std::size_t question_size = name.size() + 6;
  return std::string(request.substr(0, 2)) + encode_uint16(get_header_flags(response.status)) +
         encode_uint16(1) + encode_uint16(record_count) + encode_uint16(0) + encode_uint16(0) +
         std::string(request.substr(kHeaderSize, question_size)) + records;
}

/// Returns the previous value.
std::optional<std::string> exchange_environment(const char* name,
                                                const std::optional<std::string>& value) {
  std::optional<std::string> previous;
  if (const char* const text = std::getenv(name)) previous = text;
  if (value) {
    setenv(name, value->c_str(), 1);  // NOLINT(concurrency-mt-unsafe): no lookup is running.
  } else {
    unsetenv(name);  // NOLINT(concurrency-mt-unsafe)
  }
  return previous;
}

}  // namespace

MockDns::MockDns(Responder responder) : responder_(std::move(responder)) {}

MockDns::MockDns(std::vector<std::string> hosts, Status ipv4_status, Status ipv6_status)
    : responder_([hosts = std::move(hosts), ipv4_status, ipv6_status](const Query& query) {
        if (query.name != kName) return Response{Status::kNameError};
        return Response{query.is_ipv4 ? ipv4_status : ipv6_status, hosts};
      }) {}

ResolveOptions MockDns::get_options() const {
  return {.servers = {get_address()}, .attempt_timeout = std::chrono::minutes(10)};
}

std::string MockDns::get_queried_names() const {
  std::string names;
  for (const Query& query : queries_) {
    if (query.is_ipv4) names += (names.empty() ? "" : " ") + query.name;
  }
  return names;
}

Task<> MockDns::serve_during(std::function<Task<>()> work) {
  co_await when_any(serve_udp(), work());
}

Listener MockDns::listen_tcp() {
  // The port that UDP selects may be in use for TCP.
  for (int attempt = 1;; ++attempt) {
    try {
      return Listener::bind(get_address());
    } catch (const std::system_error& error) {
      if (error.code() != std::errc::address_in_use || attempt == 20) throw;
    }
    socket_ = UdpSocket::bind("127.0.0.1:0");
  }
}

Task<> MockDns::serve_tcp(Listener listener) const {
  Stream client = co_await listener.accept();
  while (const auto length = co_await client.read_exact(2)) {
    const auto request = (co_await client.read_exact(decode_uint16(*length, 0))).value();
    Response response = responder_(parse_query(request));
    if (response.status == Status::kTruncated) response.status = Status::kSuccess;
    const std::string message = encode_response(request, response);
    co_await client.write(encode_uint16(message.size()), message);
  }
}

Task<> MockDns::serve_udp() {
  co_await with_task_group([this](TaskGroup& group) -> Task<> {
    while (true) {
      Datagram request = co_await socket_.receive();
      Response response = responder_(queries_.emplace_back(parse_query(request.data)));
      if (response.status == Status::kNoResponse) continue;
      group.spawn(send_response(std::move(request), std::move(response)));
    }
  });
}

Task<> MockDns::send_response(Datagram request, Response response) {
  if (response.delay.count() != 0) co_await sleep_for(response.delay);
  co_await socket_.reply(request, encode_response(request.data, response));
}

std::string get_mock_endpoint(std::uint16_t port) {
  return std::string(MockDns::kName) + ":" + std::to_string(port);
}

ScopedSearchList::ScopedSearchList(const std::string& domains, int ndots)
    : previous_domains_(exchange_environment("LOCALDOMAIN", domains)),
      previous_options_(exchange_environment("RES_OPTIONS", "ndots:" + std::to_string(ndots))) {}

ScopedSearchList::~ScopedSearchList() {
  exchange_environment("LOCALDOMAIN", previous_domains_);
  exchange_environment("RES_OPTIONS", previous_options_);
}

}  // namespace evco::test
