#pragma once

#include <evco/runtime/base/detail/compiler_check.h>
#include <pthread.h>

#include <cerrno>
#include <csignal>
#include <ctime>

namespace evco {

/// Discards the SIGPIPE that the calling thread raises during the guard's lifetime, for system
/// calls that have no MSG_NOSIGNAL. It preserves errno. Do not hold it across a `co_await`.
class SigpipeGuard {
 public:
  /// Blocks SIGPIPE on the calling thread.
  SigpipeGuard() noexcept {
    sigemptyset(&sigpipe_set_);
    sigaddset(&sigpipe_set_, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &sigpipe_set_, &previous_mask_);
    sigset_t pending;
    was_pending_ = sigismember(&previous_mask_, SIGPIPE) == 1 && sigpending(&pending) == 0 &&
                   sigismember(&pending, SIGPIPE) == 1;
  }
  SigpipeGuard(const SigpipeGuard&) = delete;
  SigpipeGuard& operator=(const SigpipeGuard&) = delete;
  /// Consumes a SIGPIPE that was not already pending at construction, and restores the signal mask.
  ~SigpipeGuard() {
    const int saved_errno = errno;
    const timespec zero_timeout{};
    if (!was_pending_) sigtimedwait(&sigpipe_set_, nullptr, &zero_timeout);
    pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr);
    errno = saved_errno;
  }

 private:
  sigset_t sigpipe_set_{};
  sigset_t previous_mask_{};
  bool was_pending_ = false;
};

}  // namespace evco
