#include <arpa/nameser.h>
#include <evco/net/address/detail/native_address.h>
#include <evco/net/dns/detail/ares_channel.h>
#include <evco/net/dns/detail/dns_query.h>
#include <evco/runtime/io_watcher.h>
#include <evco/runtime/loop/loop.h>
#include <evco/runtime/timer.h>
#include <evco/runtime/waiter.h>

#include <algorithm>
#include <cerrno>
#include <concepts>
#include <map>
#include <new>
#include <optional>
#include <ranges>
#include <string>

namespace evco::detail {
namespace {

/// One query on a c-ares channel of its own. That gives it a random source port, and lets it be
/// cancelled alone, which queries that share a channel cannot be.
///
/// The c-ares callbacks only record state. The task is woken after c-ares has returned.
class AresQuery final : public Waiter, private Timer {
 public:
  static constexpr const char* kWaitsFor = "a DNS response";

  AresQuery(const std::string& name, Address::Family family, std::span<const Address> servers,
            const ResolveOptions& options)
      : name_(name), type_(family == Address::Family::kIpv4 ? ns_t_a : ns_t_aaaa) {
    open_channel(servers, options);
  }

  Started start() override {
    errno = 0;
    ares_query(channel_.get(), name_.c_str(), ns_c_in, type_, on_response, this);
    // c-ares reports a socket that it cannot open as an unreachable server.
    if (status_ && watchers_.empty()) check_descriptor_limit(errno, name_);
    return finish_or_arm_timer() ? Started::kDone : Started::kWaiting;
  }

  int get_status() const noexcept { return *status_; }
  std::span<const unsigned char> get_message() const noexcept { return message_; }

 private:
  class SocketWatcher final : public IoWatcher {
   public:
    SocketWatcher(AresQuery& query, int descriptor) : query_(query), descriptor_(descriptor) {}

   private:
    void on_ready(IoEvents events) noexcept override {
      // One direction per event, reading first: c-ares 1.18 raises SIGPIPE if it writes to a
      // connection whose reset it has not read.
      query_.process_events(events.read ? descriptor_ : ARES_SOCKET_BAD,
                            events.read ? ARES_SOCKET_BAD : descriptor_);
    }

    AresQuery& query_;
    int descriptor_;
  };

  void open_channel(std::span<const Address> servers, const ResolveOptions& options) {
    using std::chrono::milliseconds;
    // c-ares doubles the timeout in an int.
    constexpr milliseconds kMaxTimeout = std::chrono::minutes(10);
    const auto timeout =
        std::clamp(std::chrono::duration_cast<milliseconds>(options.attempt_timeout.length()),
                   milliseconds(1), kMaxTimeout);
    // With every option set, c-ares reads no configuration file. Without ARES_FLAG_NOCHECKRESP it
    // would report SERVFAIL and REFUSED as an unreachable server.
    std::string sources = "b";
    channel_ =
        open_ares_channel({.flags = ARES_FLAG_NOCHECKRESP,
                           .timeout = static_cast<int>(timeout.count()),
                           .tries = options.attempts,
                           .lookups = sources.data(),
                           .sock_state_cb = on_socket_state,
                           .sock_state_cb_data = this},
                          ARES_OPT_FLAGS | ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_NDOTS |
                              ARES_OPT_SERVERS | ARES_OPT_DOMAINS | ARES_OPT_LOOKUPS |
                              ARES_OPT_SORTLIST | ARES_OPT_NOROTATE | ARES_OPT_SOCK_STATE_CB);
    const auto server_list = servers | std::views::transform(&Address::to_string) |
                             std::views::join_with(',') | std::ranges::to<std::string>();
    check_ares_status(ares_set_servers_ports_csv(channel_.get(), server_list.c_str()),
                      "ares_set_servers_ports_csv");
  }

  static void on_socket_state(void* data, ares_socket_t descriptor, int read, int write) noexcept {
    AresQuery& self = *static_cast<AresQuery*>(data);
    try {
      auto& watcher = self.watchers_.try_emplace(descriptor, self, descriptor).first->second;
      watcher.watch(self.loop(), descriptor, {.read = read != 0, .write = write != 0});
    } catch (const std::bad_alloc&) {
      self.status_ = ARES_ENOMEM;
    }
  }

  static void on_response(void* data, int status, int /*timeout_count*/, unsigned char* message,
                          int message_size) noexcept {
    AresQuery& self = *static_cast<AresQuery*>(data);
    if (self.status_) return;
    self.status_ = status;
    try {
      if (status == ARES_SUCCESS) self.message_.assign(message, message + message_size);
    } catch (const std::bad_alloc&) {
      self.status_ = ARES_ENOMEM;
    }
  }

  void process_events(ares_socket_t readable, ares_socket_t writable) noexcept {
    ares_process_fd(channel_.get(), readable, writable);
    if (finish_or_arm_timer()) wake();
  }

  /// Called after each call of c-ares. Returns true if the query has ended.
  bool finish_or_arm_timer() noexcept {
    if (!status_) {
      timeval max_timeout{.tv_sec = 1};
      timeval storage{};
      const timeval& timeout = *ares_timeout(channel_.get(), &max_timeout, &storage);
      try {
        arm(loop(), loop().now() + std::chrono::seconds(timeout.tv_sec) +
                        std::chrono::microseconds(timeout.tv_usec));
        return false;
      } catch (const std::bad_alloc&) {
        status_ = ARES_ENOMEM;
      }
    }
    close_channel();
    return true;
  }

  void close_channel() noexcept {
    disarm(loop());
    channel_.reset();  // Calls `on_socket_state` for each socket, before it closes it.
  }

  void on_deadline() noexcept override { process_events(ARES_SOCKET_BAD, ARES_SOCKET_BAD); }

  bool withdraw() noexcept override {
    close_channel();
    return true;
  }

  const std::string& name_;
  const int type_;
  std::map<int, SocketWatcher> watchers_;
  std::optional<int> status_;
  std::vector<unsigned char> message_;
  AresChannel channel_;
};

/// Adds the address records of `message` to `response`, and returns a c-ares status.
template <class Record, class Ip>
  requires std::same_as<Record, ares_addrttl> || std::same_as<Record, ares_addr6ttl>
int parse_records(int (*parse)(const unsigned char*, int, hostent**, Record*, int*),
                  Ip Record::* ip, std::span<const unsigned char> message, DnsResponse& response) {
  constexpr std::size_t kMinRecordBytes = 15;
  constexpr int kFamily = std::same_as<Record, ares_addrttl> ? AF_INET : AF_INET6;
  std::vector<Record> records(message.size() / kMinRecordBytes + 1);
  int record_count = static_cast<int>(records.size());
  const int status = parse(message.data(), static_cast<int>(message.size()), nullptr,
                           records.data(), &record_count);
  if (status != ARES_SUCCESS) return status;
  for (const Record& record : std::span(records).first(record_count)) {
    response.addresses.push_back(make_ip_address(kFamily, &(record.*ip), 0));
    // RFC 2181, section 8: a TTL with its high bit set counts as zero.
    response.ttl = std::min(response.ttl, std::chrono::seconds(std::max(record.ttl, 0)));
  }
  return record_count != 0 ? ARES_SUCCESS : ARES_ENODATA;
}

DnsStatus to_dns_status(int ares_status) {
  switch (ares_status) {
    case ARES_SUCCESS:
      return DnsStatus::kSuccess;
    case ARES_ENODATA:
      return DnsStatus::kNoData;
    case ARES_ENOTFOUND:
      return DnsStatus::kNameError;
    case ARES_ESERVFAIL:
      return DnsStatus::kServerFailure;
    case ARES_ETIMEOUT:
      return DnsStatus::kTimedOut;
    case ARES_ENOMEM:
      throw std::bad_alloc();
    default:
      return DnsStatus::kOtherError;
  }
}

}  // namespace

Task<DnsResponse> query_dns(const std::string& name, Address::Family family,
                            std::span<const Address> servers, const ResolveOptions& options) {
  // c-ares tries the next server after a timeout or an ICMP error, and this loop after an error
  // response.
  for (;; servers = servers.subspan(1)) {
    AresQuery query(name, family, servers, options);
    co_await query;
    int status = query.get_status();
    const bool is_error_response =
        status == ARES_ESERVFAIL || status == ARES_EREFUSED || status == ARES_ENOTIMP;
    if (is_error_response && servers.size() > 1) continue;

    DnsResponse response;
    if (status == ARES_SUCCESS && family == Address::Family::kIpv4) {
      status =
          parse_records(ares_parse_a_reply, &ares_addrttl::ipaddr, query.get_message(), response);
    } else if (status == ARES_SUCCESS) {
      status = parse_records(ares_parse_aaaa_reply, &ares_addr6ttl::ip6addr, query.get_message(),
                             response);
    }
    response.status = to_dns_status(status);
    response.description = ares_strerror(status);
    co_return response;
  }
}

}  // namespace evco::detail
