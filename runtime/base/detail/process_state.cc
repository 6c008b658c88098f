#include <evco/runtime/base/detail/process_state.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <array>
#include <atomic>

namespace evco::detail {
namespace {

// Relaxed: it changes only while the child process has one thread.
constinit std::atomic<std::uint32_t> fork_generation = 0;
constinit thread_local bool has_thread_exit_begun = false;

/// `exit` destroys the calling thread's thread-local objects before any static object.
struct ThreadExitTracker {
  ~ThreadExitTracker() { has_thread_exit_begun = true; }
};

[[gnu::constructor(101)]] void initialize_process_state() noexcept {
  reserve_standard_descriptors();
  pthread_atfork(nullptr, nullptr, [] { fork_generation.fetch_add(1, std::memory_order_relaxed); });
}

}  // namespace

std::uint32_t get_fork_generation() noexcept {
  return fork_generation.load(std::memory_order_relaxed);
}

void reserve_standard_descriptors() noexcept {
  for (const int descriptor : std::array{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) >= 0) continue;
    // open returns the lowest unused number. A chroot may have no /dev/null.
    int placeholder = open("/dev/null", O_RDWR);
    if (placeholder < 0) placeholder = open("/", O_PATH);
    if (placeholder > STDERR_FILENO) close(placeholder);  // Another thread took the number.
  }
}

void track_thread_exit() noexcept {
  [[maybe_unused]] static thread_local const ThreadExitTracker kTracker;
}

bool is_thread_exiting() noexcept { return has_thread_exit_begun; }

}  // namespace evco::detail
