#include <evco/bench/common/socket.h>
#include <evco/bench/load/connection.h>
#include <evco/bench/load/connection_set.h>
#include <sys/epoll.h>

#include <array>
#include <cstddef>
#include <span>
#include <stdexcept>

namespace bench {

ConnectionSet::ConnectionSet()
    : epoll_(check_syscall(epoll_create1(EPOLL_CLOEXEC), "epoll_create1")) {}

Connection& ConnectionSet::open(const Target& target) {
  epoll_event event{.events = EPOLLIN, .data = {.u64 = size()}};
  Connection& connection = connections_.emplace_back(target);
  check_syscall(epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, connection.fd(), &event), "epoll_ctl");
  return connection;
}

std::span<const std::size_t> ConnectionSet::wait_readable() {
  constexpr int kMaxEvents = 256;
  static std::array<epoll_event, kMaxEvents> events;
  const int timeout = static_cast<int>(kResponseTimeout.count());
  const int count =
      check_syscall(epoll_wait(epoll_.get(), events.data(), kMaxEvents, timeout), "epoll_wait");
  if (count == 0) throw std::runtime_error("timed out waiting for a reply");
  readable_.clear();
  for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(count))) {
    readable_.push_back(event.data.u64);
  }
  return readable_;
}

}  // namespace bench
