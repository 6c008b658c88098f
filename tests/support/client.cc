#include <evco/tests/support/client.h>
#include <evco/tests/support/wait.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

namespace evco::test {
namespace {

constexpr std::size_t kChunkSize = 64 * 1024;

[[noreturn]] void throw_system_error(const char* operation, int code = errno) {
  throw std::system_error(code, std::generic_category(), std::string("test::Client: ") + operation);
}

sockaddr_in make_loopback_address(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

}  // namespace

// Delegating makes the destructor close the socket if this throws.
Client::Client(std::uint16_t port, const ClientOptions& options) : Client() {
  socket_ = socket(options.ipv6 ? AF_INET6 : AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (socket_ < 0) throw_system_error("socket");
  const int enabled = 1;
  setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &enabled, sizeof enabled);
  if (options.receive_buffer != 0) {
    setsockopt(socket_, SOL_SOCKET, SO_RCVBUF, &options.receive_buffer, sizeof(int));
  }
  const sockaddr_in v4 = make_loopback_address(port);
  const sockaddr_in6 v6{
      .sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = in6addr_loopback};
  const int result = options.ipv6
                         ? connect(socket_, reinterpret_cast<const sockaddr*>(&v6), sizeof v6)
                         : connect(socket_, reinterpret_cast<const sockaddr*>(&v4), sizeof v4);
  if (result != 0) throw_system_error("connect");
}

Client::Client(Client&& other) noexcept
    : socket_(std::exchange(other.socket_, -1)),
      input_(std::move(other.input_)),
      consumed_size_(std::exchange(other.consumed_size_, 0)) {}

Client& Client::operator=(Client other) noexcept {
  std::swap(socket_, other.socket_);
  std::swap(input_, other.input_);
  std::swap(consumed_size_, other.consumed_size_);
  return *this;
}

Client::~Client() { close(); }

void Client::send(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::size_t sent_size = send_some(bytes, kWaitTimeout);
    if (sent_size == 0) throw_system_error("send", ETIMEDOUT);
    bytes.remove_prefix(sent_size);
  }
}

std::size_t Client::send_some(std::string_view bytes, std::chrono::milliseconds timeout) {
  do {
    const ssize_t sent_size =
        ::send(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent_size >= 0) return sent_size;
    if (errno != EAGAIN) throw_system_error("send");
  } while (wait_for_event(POLLOUT, timeout));
  return 0;
}

std::string Client::read_some(std::size_t max_size) {
  if (get_unread_input().empty()) receive(max_size);
  return consume_input(max_size);
}

std::string Client::read(std::size_t count) {
  while (get_unread_input().size() < count && receive(count - get_unread_input().size())) {
  }
  return consume_input(count);
}

std::optional<std::string> Client::read_line() {
  for (std::size_t scanned_size = 0;;) {
    const std::size_t end = get_unread_input().find('\n', scanned_size);
    if (end != std::string_view::npos) {
      std::string line = consume_input(end);
      ++consumed_size_;
      return line;
    }
    scanned_size = get_unread_input().size();
    if (!receive(kChunkSize))
      return scanned_size == 0 ? std::nullopt : std::optional(consume_input(scanned_size));
  }
}

std::string Client::read_to_end() { return read(SIZE_MAX); }

bool Client::wait_readable(std::chrono::milliseconds timeout) {
  return !get_unread_input().empty() || wait_for_event(POLLIN, timeout);
}

void Client::shutdown_write() {
  if (shutdown(socket_, SHUT_WR) != 0) throw_system_error("shutdown");
}

void Client::close() noexcept {
  if (socket_ >= 0) ::close(std::exchange(socket_, -1));
}

void Client::reset() noexcept {
  const linger zero_linger{.l_onoff = 1, .l_linger = 0};
  setsockopt(socket_, SOL_SOCKET, SO_LINGER, &zero_linger, sizeof zero_linger);
  close();
}

bool Client::wait_for_event(short event, std::chrono::milliseconds timeout) const {
  pollfd poll_entry{.fd = socket_, .events = event};
  for (;;) {
    const int ready_count = poll(&poll_entry, 1, static_cast<int>(timeout.count()));
    if (ready_count >= 0) return ready_count > 0;
    if (errno != EINTR) throw_system_error("poll");
  }
}

bool Client::receive(std::size_t max_size) {
  if (!wait_for_event(POLLIN, kWaitTimeout)) throw_system_error("receive", ETIMEDOUT);
  std::array<char, kChunkSize> chunk;
  const ssize_t received_size = recv(socket_, chunk.data(), std::min(max_size, kChunkSize), 0);
  if (received_size < 0) throw_system_error("receive");
  input_.erase(0, std::exchange(consumed_size_, 0));
  input_.append(chunk.data(), received_size);
  return received_size > 0;
}

std::string Client::consume_input(std::size_t count) {
  std::string bytes(get_unread_input().substr(0, count));
  consumed_size_ += bytes.size();
  return bytes;
}

std::uint16_t find_unused_port() {
  const int probe_socket = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in address = make_loopback_address(0);
  socklen_t size = sizeof address;
  auto* const generic_address = reinterpret_cast<sockaddr*>(&address);
  if (bind(probe_socket, generic_address, size) != 0 ||
      getsockname(probe_socket, generic_address, &size) != 0)
    throw_system_error("bind");
  ::close(probe_socket);
  return ntohs(address.sin_port);
}

}  // namespace evco::test
