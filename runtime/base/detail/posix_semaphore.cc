#include <evco/runtime/base/detail/posix_semaphore.h>

#include <cerrno>
#include <chrono>
#include <ctime>

namespace evco::detail {

void PosixSemaphore::wait() noexcept {
  while (sem_wait(&semaphore_) != 0) continue;  // A signal has interrupted it.
}

bool PosixSemaphore::wait_until(Clock::time_point deadline) noexcept {
  using namespace std::chrono_literals;
  if (deadline == Clock::time_point::max()) {
    wait();
    return true;
  }
  const Clock::duration uptime = deadline.time_since_epoch();
  const timespec time{.tv_sec = uptime / 1s, .tv_nsec = uptime % 1s / 1ns};
  while (sem_clockwait(&semaphore_, CLOCK_MONOTONIC, &time) != 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

}  // namespace evco::detail
