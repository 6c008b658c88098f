#include <evco/bench/common/socket.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <cstdint>
#include <system_error>

namespace bench {
namespace {

sockaddr make_loopback_address(std::uint16_t port) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  return std::bit_cast<sockaddr>(address);
}

Descriptor open_socket(Transport transport) {
  const bool is_tcp = transport == Transport::kTcp;
  const int type = (is_tcp ? SOCK_STREAM : SOCK_DGRAM) | SOCK_NONBLOCK | SOCK_CLOEXEC;
  Descriptor result(check_syscall(socket(AF_INET, type, 0), "socket"));
  if (is_tcp) {
    const int enabled = 1;
    check_syscall(setsockopt(result.get(), IPPROTO_TCP, TCP_NODELAY, &enabled, sizeof enabled),
                  "setsockopt");
  }
  return result;
}

}  // namespace

int check_syscall(int result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

Descriptor listen_on_loopback(std::uint16_t port) {
  Descriptor result = open_socket(Transport::kTcp);
  const sockaddr address = make_loopback_address(port);
  check_syscall(bind(result.get(), &address, sizeof address), "bind");
  check_syscall(listen(result.get(), SOMAXCONN), "listen");
  return result;
}

Descriptor connect_to_loopback(Transport transport, std::uint16_t port) {
  Descriptor result = open_socket(transport);
  const sockaddr address = make_loopback_address(port);
  const int status = connect(result.get(), &address, sizeof address);
  if (errno != EINPROGRESS) check_syscall(status, "connect");
  return result;
}

std::uint16_t get_local_port(const Descriptor& socket) {
  sockaddr address{};
  socklen_t size = sizeof address;
  check_syscall(getsockname(socket.get(), &address, &size), "getsockname");
  return ntohs(std::bit_cast<sockaddr_in>(address).sin_port);
}

}  // namespace bench
