#include <evco/net/transport/detail/local_transport.h>
#include <evco/runtime/base/sigpipe_guard.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <concepts>

namespace evco::detail {
namespace {

class PipeTransport final : public LocalTransport {
 public:
  PipeTransport(Descriptor descriptor, Direction direction, PipeMode mode, bool awaits_writer,
                std::string name) noexcept
      : LocalTransport(direction, std::move(name)),
        descriptor_(std::move(descriptor)),
        mode_(mode),
        awaits_writer_(awaits_writer),
        is_terminal_(isatty(descriptor_.get()) != 0) {}

  int get_descriptor() const noexcept override { return descriptor_.get(); }

 private:
  // A short read is not reported as `would_block`: poll does not signal the end of a FIFO that was
  // reopened after its last writer had closed it.
  IoResult read_input(std::span<char> buffer) noexcept override {
    if (awaits_writer_ && !is_ready(POLLIN)) return {.would_block = true};
    awaits_writer_ = false;
    IoResult result = transfer([&] { return read_once({buffer.data(), buffer.size()}); });
    // A pseudoterminal's master reports the closing of the other side as EIO.
    if (unsigned number = 0; result.error == std::errc::io_error && is_terminal_ &&
                             ioctl(descriptor_.get(), TIOCGPTN, &number) == 0) {
      return {.eof = true};
    }
    result.eof = result.bytes == 0 && !result.would_block && !result.error;
    return result;
  }

  IoResult write_output(std::span<const iovec> parts) noexcept override {
    while (!parts.empty() && parts.front().iov_len == 0) parts = parts.subspan(1);
    if (parts.empty()) return {};
    const SigpipeGuard guard;
    IoResult result = transfer([&] { return write_once(parts); });
    if (result.bytes == 0 && !result.error) result.would_block = true;
    return result;
  }

  /// A pipe has no half-close, so this closes it. The number must stay open for the loop.
  IoResult end_output() noexcept override {
    const Descriptor placeholder(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (placeholder && dup3(placeholder.get(), descriptor_.get(), O_CLOEXEC) >= 0) return {};
    return {.error = {errno, std::system_category()}};
  }

  template <std::invocable Call>
  IoResult transfer(Call call) noexcept {
    for (;;) {
      const ssize_t count = call();
      if (count >= 0) return {.bytes = static_cast<std::size_t>(count)};
      if (errno == EAGAIN) return {.would_block = true};
      if (mode_ == PipeMode::kNowait && (errno == EOPNOTSUPP || errno == ENOSYS)) {
        mode_ = PipeMode::kPolled;
      } else if (errno != EINTR) {
        return {.error = {errno, std::system_category()}};
      }
    }
  }

  /// Sets errno to EAGAIN if it returns false.
  bool is_ready(short events) const noexcept {
    pollfd request{.fd = descriptor_.get(), .events = events};
    if (poll(&request, 1, 0) > 0) return true;
    errno = EAGAIN;
    return false;
  }

  ssize_t read_once(const iovec& buffer) const noexcept {
    const int descriptor = descriptor_.get();
    if (mode_ == PipeMode::kSocket) {
      return recv(descriptor, buffer.iov_base, buffer.iov_len, MSG_DONTWAIT);
    }
    if (mode_ == PipeMode::kNowait) return preadv2(descriptor, &buffer, 1, -1, RWF_NOWAIT);
    if (mode_ == PipeMode::kPolled && !is_ready(POLLIN)) return -1;
    return read(descriptor, buffer.iov_base, buffer.iov_len);
  }

  ssize_t write_once(std::span<const iovec> parts) const noexcept {
    const int descriptor = descriptor_.get();
    const int part_count = static_cast<int>(std::min<std::size_t>(parts.size(), IOV_MAX));
    if (mode_ == PipeMode::kNonblocking) return writev(descriptor, parts.data(), part_count);
    if (mode_ == PipeMode::kNowait) {
      return pwritev2(descriptor, parts.data(), part_count, -1, RWF_NOWAIT);
    }
    if (mode_ == PipeMode::kSocket) {
      const msghdr message{.msg_iov = const_cast<iovec*>(parts.data()),
                           .msg_iovlen = static_cast<std::size_t>(part_count)};
      return sendmsg(descriptor, &message, MSG_DONTWAIT);
    }
    if (!is_ready(POLLOUT)) return -1;
    const std::size_t guaranteed_size = is_terminal_ ? 1 : PIPE_BUF;
    return write(descriptor, parts[0].iov_base, std::min(parts[0].iov_len, guaranteed_size));
  }

  Descriptor descriptor_;
  PipeMode mode_;
  bool awaits_writer_;
  bool is_terminal_;
};

}  // namespace

std::unique_ptr<Transport> make_pipe_transport(Descriptor descriptor, Direction direction,
                                               PipeMode mode, bool awaits_writer,
                                               std::string name) {
  return std::make_unique<PipeTransport>(std::move(descriptor), direction, mode, awaits_writer,
                                         std::move(name));
}

}  // namespace evco::detail
