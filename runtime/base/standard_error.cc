#include <evco/runtime/base/descriptor.h>
#include <evco/runtime/base/sigpipe_guard.h>
#include <evco/runtime/base/standard_error.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

namespace evco {
namespace {

bool wait_until_stderr_writable(Clock::time_point deadline) noexcept {
  using std::chrono::milliseconds;
  const auto remaining =
      std::chrono::ceil<milliseconds>(deadline - std::chrono::steady_clock::now());
  pollfd request{.fd = STDERR_FILENO, .events = POLLOUT};
  const auto timeout_ms = std::clamp<milliseconds::rep>(remaining.count(), 0, INT_MAX);
  return poll(&request, 1, static_cast<int>(timeout_ms)) == 1 && (request.revents & POLLOUT) != 0;
}

}  // namespace

bool write_to_stderr(std::string_view text, Delay timeout) noexcept {
  // An inherited or redirected stderr does not have FD_CLOEXEC, and each descriptor of evco does.
  // With the flag, the program has closed stderr and the number has been reused.
  struct stat status{};
  if (fcntl(STDERR_FILENO, F_GETFD) != 0 || fstat(STDERR_FILENO, &status) != 0) return false;

  // O_NONBLOCK on stderr itself would affect other processes, so a pipe or terminal is reopened.
  // If that fails, a pipe that polls as writable still accepts PIPE_BUF bytes without blocking.
  Descriptor reopened;
  if (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode)) {
    reopened = Descriptor(open("/proc/self/fd/2", O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  }
  const Clock::time_point deadline = timeout.after(std::chrono::steady_clock::now());
  const SigpipeGuard guard;
  while (!text.empty() && wait_until_stderr_writable(deadline)) {
    const std::string_view chunk = text.substr(0, PIPE_BUF);
    const ssize_t written_count =
        S_ISSOCK(status.st_mode)
            ? send(STDERR_FILENO, chunk.data(), chunk.size(), MSG_DONTWAIT)
            : write(reopened ? reopened.get() : STDERR_FILENO, chunk.data(), chunk.size());
    if (written_count > 0) {
      text.remove_prefix(written_count);
    } else if ((errno != EAGAIN && errno != EINTR) ||
               std::chrono::steady_clock::now() >= deadline) {
      break;
    }
  }
  return text.empty();
}

}  // namespace evco
