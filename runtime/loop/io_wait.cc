#include <evco/runtime/loop/io_wait.h>
#include <fcntl.h>
#include <poll.h>

#include <cerrno>
#include <format>
#include <system_error>

namespace evco::detail {

Started IoWaitOperation::start() {
  // libev aborts the process if it is given a descriptor that is not open.
  if (fcntl(descriptor_, F_GETFD) < 0) {
    throw std::system_error(
        EBADF, std::system_category(),
        std::format("{}: descriptor ({}) must be open",
                    events_.read ? "wait_readable" : "wait_writable", descriptor_));
  }
  watch(loop(), descriptor_, events_);
  return Started::kWaiting;
}

bool IoWaitOperation::try_select(const Loop& /*loop*/) const noexcept {
  pollfd request{.fd = descriptor_, .events = POLLOUT, .revents = 0};
  if (events_.read) request.events = POLLIN;
  // A descriptor that is not open is left for `start` to report.
  return poll(&request, 1, 0) == 1 && (request.revents & POLLNVAL) == 0;
}

bool IoWaitOperation::withdraw() noexcept {
  unwatch();
  return true;
}

void IoWaitOperation::on_ready(IoEvents /*ready*/) noexcept {
  unwatch();
  wake();
}

}  // namespace evco::detail
