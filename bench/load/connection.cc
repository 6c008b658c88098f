#include <evco/bench/common/buffers.h>
#include <evco/bench/common/socket.h>
#include <evco/bench/load/connection.h>
#include <evco/bench/load/tls_client.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string_view>

namespace bench {

Connection::Connection(const Target& target)
    : socket_(connect_to_loopback(target.transport, target.port)) {
  if (target.tls == nullptr) return;
  tls_ = target.tls->new_session(fd());
  for (int result = SSL_connect(tls_.get()); result != 1; result = SSL_connect(tls_.get())) {
    wait_for_tls(result, "SSL_connect");
  }
}

void Connection::send(std::string_view bytes) {
  while (!bytes.empty()) {
    std::size_t sent = 0;
    if (tls_) {
      const int result = SSL_write_ex(tls_.get(), bytes.data(), bytes.size(), &sent);
      if (result != 1) wait_for_tls(result, "SSL_write");
    } else if (const auto result = static_cast<int>(::send(fd(), bytes.data(), bytes.size(), 0));
               result < 0 && errno == EAGAIN) {
      wait_for(POLLOUT);
    } else {
      sent = static_cast<std::size_t>(check_syscall(result, "send"));
    }
    bytes.remove_prefix(sent);
  }
}

bool Connection::receive() {
  while (true) {
    const std::optional<std::string_view> bytes = read_some();
    if (!bytes) throw std::runtime_error("the server closed the connection");
    if (bytes->empty()) return false;
    if (!expected_.starts_with(*bytes))
      throw std::runtime_error("the reply differs from the expected bytes");
    expected_.remove_prefix(bytes->size());
    // Records that OpenSSL has read ahead will not make the socket readable again.
    if (!tls_ || SSL_has_pending(tls_.get()) == 0) return expected_.empty();
  }
}

void Connection::receive_exactly(std::string_view bytes) {
  expect(bytes);
  while (!expected_.empty()) {
    wait_for(POLLIN);
    receive();
  }
}

void Connection::shut_down_tls() {
  if (SSL_shutdown(tls_.get()) < 0) throw_tls_error("SSL_shutdown");
  while (const std::optional<std::string_view> bytes = read_some()) {
    if (!bytes->empty()) throw std::runtime_error("the server sent bytes after its last reply");
    wait_for(POLLIN);
  }
}

std::optional<std::string_view> Connection::read_some() {
  static ReadBuffer buffer;
  if (!tls_) {
    const auto result = static_cast<int>(recv(fd(), buffer.data(), ReadBuffer::kSize, 0));
    if (result == 0) return std::nullopt;
    if (result < 0 && errno == EAGAIN) return std::string_view();
    return std::string_view(buffer.data(), static_cast<std::size_t>(check_syscall(result, "recv")));
  }
  std::size_t count = 0;
  const int result = SSL_read_ex(tls_.get(), buffer.data(), ReadBuffer::kSize, &count);
  if (result == 1) return std::string_view(buffer.data(), count);
  const int error = SSL_get_error(tls_.get(), result);
  if (error == SSL_ERROR_ZERO_RETURN) return std::nullopt;
  if (error != SSL_ERROR_WANT_READ) throw_tls_error("SSL_read");
  return std::string_view();
}

void Connection::wait_for(int events) const {
  pollfd entry{.fd = fd(), .events = static_cast<std::int16_t>(events), .revents = 0};
  if (check_syscall(poll(&entry, 1, static_cast<int>(kResponseTimeout.count())), "poll") == 0) {
    throw std::runtime_error("timed out waiting for the server");
  }
}

void Connection::wait_for_tls(int result, const char* call) const {
  const int error = SSL_get_error(tls_.get(), result);
  if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE) throw_tls_error(call);
  wait_for(error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT);
}

}  // namespace bench
