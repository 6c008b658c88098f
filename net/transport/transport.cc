#include <evco/net/transport/transport.h>
#include <poll.h>
#include <sys/ioctl.h>

namespace evco {

IoResult Transport::poll_disconnect() noexcept {
  pollfd request{.fd = get_descriptor(), .events = POLLRDHUP, .revents = 0};
  if (request.fd < 0 || poll(&request, 1, 0) != 1) return {.would_block = true};
  if ((request.revents & POLLERR) != 0) return {.error = {ECONNRESET, std::system_category()}};
  return {.eof = true};
}

bool Transport::has_unread_input() const noexcept {
  const int descriptor = get_descriptor();
  int size = 0;
  return descriptor >= 0 && ioctl(descriptor, FIONREAD, &size) == 0 && size > 0;
}

}  // namespace evco
