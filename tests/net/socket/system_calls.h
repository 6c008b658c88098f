#pragma once

// Intercepts calls to the kernel in one test program, to count system calls and to make them
// fail. The linker does that, so the library itself has no trace of it.

#include <cstdint>

namespace evco::test {

/// What the loops' threads have done since the program started.
struct SyscallCounts {
  std::uint64_t receives = 0;
  std::uint64_t sends = 0;
  std::uint64_t accepts = 0;
  std::uint64_t polls = 0;
  /// epoll_ctl, timerfd_settime, ioctl and setsockopt.
  std::uint64_t others = 0;
  std::uint64_t allocations = 0;
};

SyscallCounts get_syscall_counts();

/// False under a sanitizer, which brings its own allocator.
bool can_count_allocations();

/// While this exists, socket calls on the loops' threads fail as the seed determines.
class FaultInjector {
 public:
  enum class Kind : std::uint8_t {
    /// Short reads and writes, EINTR, EAGAIN, ENOBUFS, and EMFILE or ECONNABORTED from accept.
    kTransient,
    /// Those, and now and then a TCP connection is reset.
    kWithResets,
  };

  FaultInjector(std::uint64_t seed, Kind kind);
  FaultInjector(const FaultInjector&) = delete;
  ~FaultInjector();

  std::uint64_t get_injected_count() const;
};

/// Makes the next `count` accepts fail with `error`.
void inject_accept_errors(int error, int count);

}  // namespace evco::test
