#include <evco/net/socket/detail/socket.h>
#include <evco/net/transport/detail/socket_transport.h>
#include <evco/runtime/base/sigpipe_guard.h>
#include <evco/runtime/block_pool.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>

#include <cerrno>
#include <concepts>
#include <utility>

namespace evco::detail {
namespace {

/// Calls a function that transfers up to `requested_size` bytes. A short count implies that the
/// next call would block, which saves that call.
template <std::invocable Call>
IoResult call_transfer(std::size_t requested_size, Call call) {
  ssize_t count = 0;
  do {
    count = call();
  } while (count < 0 && errno == EINTR);
  if (count >= 0) {
    const auto bytes = static_cast<std::size_t>(count);
    return {.bytes = bytes, .would_block = bytes < requested_size, .eof = bytes == 0};
  }
  // A shortage of kernel memory is transient, and the connection is intact.
  if (errno == EAGAIN || errno == ENOBUFS || errno == ENOMEM) return {.would_block = true};
  return {.error = {errno, std::system_category()}};
}

class SocketTransport final : public Transport, public PoolAllocated {
 public:
  SocketTransport(Descriptor socket, bool is_tcp) : socket_(std::move(socket)), is_tcp_(is_tcp) {}

  int get_descriptor() const noexcept override { return socket_.get(); }

  IoResult receive(std::span<char> buffer) noexcept override {
    return call_transfer(buffer.size(),
                         [&] { return recv(socket_.get(), buffer.data(), buffer.size(), 0); });
  }

  IoResult send(std::span<const iovec> parts) noexcept override {
    const std::size_t total_size = get_total_size(parts);
    if (total_size == 0) return {};
    return call_transfer(total_size, [&] {
      if (parts.size() == 1)
        return ::send(socket_.get(), parts[0].iov_base, total_size, MSG_NOSIGNAL);
      const msghdr message{.msg_iov = const_cast<iovec*>(parts.data()), .msg_iovlen = parts.size()};
      return sendmsg(socket_.get(), &message, MSG_NOSIGNAL);
    });
  }

  std::optional<IoResult> send_file(int file, std::uint64_t offset,
                                    std::size_t count) noexcept override {
    if (count == 0) return IoResult();
    const SigpipeGuard guard;  // sendfile has no MSG_NOSIGNAL.
    auto position = static_cast<off_t>(offset);
    const IoResult result =
        call_transfer(count, [&] { return sendfile(socket_.get(), file, &position, count); });
    if (result.error == std::errc::invalid_argument) return std::nullopt;
    return result;
  }

  IoResult shutdown_write() noexcept override {
    is_shut_down_ = true;
    if (shutdown(socket_.get(), SHUT_WR) == 0) return {};
    // The peer has reset the connection. The socket still has the error if nobody has seen it.
    int error = 0;
    socklen_t size = sizeof(error);
    getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &error, &size);
    return {.error = {error != 0 ? error : EPIPE, std::system_category()}};
  }

  IoResult poll_disconnect() noexcept override {
    const IoResult result = Transport::poll_disconnect();
    if (!result.eof || get_unacknowledged_output_size() == 0) return result;
    // Once a call has consumed a reset's error, poll(2) reports only a hang-up, and the output
    // remains unacknowledged.
    tcp_info info{};
    socklen_t size = sizeof(info);
    getsockopt(socket_.get(), IPPROTO_TCP, TCP_INFO, &info, &size);
    if (info.tcpi_state != TCP_CLOSE) return result;
    return {.error = {ECONNRESET, std::system_category()}};
  }

  std::size_t get_unacknowledged_output_size() const noexcept override {
    if (!is_tcp_) return 0;
    // The FIN counts as one more byte until it is acknowledged.
    const std::size_t size = get_queued_output_size();
    return is_shut_down_ && size != 0 ? size - 1 : size;
  }

  std::size_t get_queued_output_size() const noexcept override {
    int size = 0;
    ioctl(socket_.get(), SIOCOUTQ, &size);
    return static_cast<std::size_t>(size);
  }

  void set_options(const SocketOptions& options) override {
    apply_options(socket_.get(), is_tcp_ ? Address::Family::kIpv4 : Address::Family::kUnix,
                  options);
  }

  void abort() noexcept override {
    const linger reset{.l_onoff = 1, .l_linger = 0};
    setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
  }

 private:
  Descriptor socket_;
  bool is_tcp_;
  bool is_shut_down_ = false;
};

}  // namespace

std::unique_ptr<Transport> make_socket_transport(Descriptor socket, bool is_tcp) {
  return std::make_unique<SocketTransport>(std::move(socket), is_tcp);
}

}  // namespace evco::detail
