#include <evco/net/address/detail/native_address.h>
#include <evco/net/socket/detail/socket.h>
#include <evco/runtime/base/errors.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <climits>
#include <system_error>

namespace evco::detail {
namespace {

int clamp_to_int(std::size_t bytes) {
  return static_cast<int>(std::min<std::size_t>(bytes, INT_MAX));
}

}  // namespace

Descriptor open_socket(int family, int type, const std::string& operation) {
  Descriptor socket(::socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket) throw_errno(operation);
  if (family == AF_INET6) set_socket_option(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
  return socket;
}

void adopt_socket(int socket, int type) {
  if (get_socket_option(socket, SOL_SOCKET, SO_TYPE) != type) {
    throw std::system_error(EPROTOTYPE, std::system_category(),
                            "use descriptor " + std::to_string(socket));
  }
  fcntl(socket, F_SETFL, fcntl(socket, F_GETFL) | O_NONBLOCK);
  fcntl(socket, F_SETFD, FD_CLOEXEC);
}

bool is_wildcard_address(const Address& address) {
  return address.is_ip() && (address.host() == "0.0.0.0" || address.host() == "::");
}

bool is_self_connected(int socket, const Address& local, const Address& peer) {
  if (!peer.is_ip() || local.port() != peer.port()) return false;
  // The kernel rewrites a wildcard or IPv4-mapped destination, so `peer` cannot be compared.
  NativeAddress actual_peer;
  return getpeername(socket, actual_peer.get(), &actual_peer.size) == 0 &&
         actual_peer.to_address() == local;
}

void bind_and_listen(int socket, const Address& address, int backlog) {
  const std::string operation = "listen on " + address.to_string();
  const NativeAddress native(address);
  if (bind(socket, native.get(), native.size) != 0 || listen(socket, backlog) != 0) {
    throw_errno(operation);
  }
}

void set_socket_option(int socket, int level, int name, int value) {
  if (setsockopt(socket, level, name, &value, sizeof(value)) != 0) throw_errno("setsockopt");
}

int get_socket_option(int socket, int level, int name) {
  int value = 0;
  socklen_t size = sizeof(value);
  if (getsockopt(socket, level, name, &value, &size) != 0) {
    const std::error_code error(errno, std::system_category());
    throw std::system_error(error, "use descriptor " + std::to_string(socket));
  }
  return value;
}

void set_buffer_sizes(int socket, std::size_t send_bytes, std::size_t receive_bytes) {
  if (send_bytes != 0) set_socket_option(socket, SOL_SOCKET, SO_SNDBUF, clamp_to_int(send_bytes));
  if (receive_bytes != 0)
    set_socket_option(socket, SOL_SOCKET, SO_RCVBUF, clamp_to_int(receive_bytes));
}

void apply_options(int socket, Address::Family family, const SocketOptions& options) {
  constexpr std::chrono::seconds::rep kMaxIdleSeconds = 32767;  // The limit of Linux.
  constexpr int kProbeCount = 6;
  constexpr int kProbeIntervalSeconds = 10;
  set_buffer_sizes(socket, options.send_buffer, options.receive_buffer);
  if (family == Address::Family::kUnix) return;
  set_socket_option(socket, IPPROTO_TCP, TCP_NODELAY, options.no_delay ? 1 : 0);
  set_socket_option(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, clamp_to_int(options.unsent_limit));
  set_socket_option(socket, SOL_SOCKET, SO_KEEPALIVE, options.keep_alive ? 1 : 0);
  if (!options.keep_alive) return;
  const auto idle = std::chrono::floor<std::chrono::seconds>(options.keep_alive_idle.length());
  set_socket_option(socket, IPPROTO_TCP, TCP_KEEPIDLE,
                    static_cast<int>(std::clamp(idle.count(), {1}, kMaxIdleSeconds)));
  set_socket_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, kProbeIntervalSeconds);
  set_socket_option(socket, IPPROTO_TCP, TCP_KEEPCNT, kProbeCount);
}

}  // namespace evco::detail
