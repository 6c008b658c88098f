#pragma once

#include <evco/net/address/resolve_options.h>
#include <evco/net/server/listener.h>
#include <evco/net/udp/udp_socket.h>
#include <evco/runtime/task/task.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace evco::test {

/// A DNS server on loopback. Use it from one loop.
class MockDns {
 public:
  /// Four labels, so that no usual `ndots` setting tries a search domain first.
  static constexpr std::string_view kName = "db.mock.evco.test";

  struct Query {
    std::string name;
    bool is_ipv4;
  };

  enum class Status : std::uint8_t {
    kSuccess,
    kServerFailure,
    kNameError,
    kRefused,
    kTruncated,  ///< Over TCP it means kSuccess.
    kNoResponse,
  };

  struct Response {
    Status status = Status::kSuccess;
    std::vector<std::string> hosts{};  ///< IP addresses. Only those of the queried family are sent.
    std::uint16_t ttl_seconds = 0;     ///< Zero keeps the result out of the process's cache.
    std::chrono::milliseconds delay{};
  };

  using Responder = std::function<Response(const Query&)>;

  explicit MockDns(Responder responder);
  /// Serves `hosts` for kName, and NXDOMAIN for any other name.
  explicit MockDns(std::vector<std::string> hosts = {}, Status ipv4_status = Status::kSuccess,
                   Status ipv6_status = Status::kSuccess);

  const Address& get_address() const { return socket_.local_address(); }
  ResolveOptions get_options() const;
  const std::vector<Query>& get_queries() const { return queries_; }
  /// Returns the names of the A queries in order, separated by spaces.
  std::string get_queried_names() const;

  /// Serves UDP while `work` runs.
  Task<> serve_during(std::function<Task<>()> work);
  /// Listens for TCP on the server's address, which it may change. Call it before `get_options`.
  Listener listen_tcp();
  /// Serves one connection.
  Task<> serve_tcp(Listener listener) const;

 private:
  Task<> serve_udp();
  Task<> send_response(Datagram request, Response response);

  Responder responder_;
  std::vector<Query> queries_;
  UdpSocket socket_ = UdpSocket::bind("127.0.0.1:0");
};

/// Returns `MockDns::kName` with `port`.
std::string get_mock_endpoint(std::uint16_t port);

/// Sets the resolver's search list and `ndots` until it is destroyed.
class ScopedSearchList {
 public:
  explicit ScopedSearchList(const std::string& domains, int ndots = 1);
  ScopedSearchList(const ScopedSearchList&) = delete;
  ~ScopedSearchList();

 private:
  std::optional<std::string> previous_domains_;
  std::optional<std::string> previous_options_;
};

}  // namespace evco::test
