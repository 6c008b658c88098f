#include <evco/runtime/loop/loop.h>
#include <evco/tests/net/socket/system_calls.h>
#include <sys/epoll.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <mutex>
#include <new>
#include <optional>
#include <random>
#include <span>
#include <vector>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define EVCO_SANITIZED 1
#else
#define EVCO_SANITIZED 0
#endif

namespace evco::test {
namespace {

constinit std::mutex mutex;
constinit SyscallCounts calls;

constinit std::optional<std::mt19937_64> fault_random;  // Set while a FaultInjector exists.
constinit FaultInjector::Kind fault_kind{};
constinit std::uint64_t injected_count = 0;
constinit int accept_error = 0;
constinit int accepts_to_fail = 0;

void count(std::uint64_t SyscallCounts::* selected) {
  if (Loop::current() == nullptr) return;
  const std::lock_guard guard(mutex);
  ++(calls.*selected);
}

/// A number below `value_count`, one time in `inverse_probability` while a FaultInjector exists.
std::optional<std::size_t> draw_fault(std::size_t inverse_probability, std::size_t value_count) {
  const std::lock_guard guard(mutex);
  if (!fault_random || Loop::current() == nullptr || (*fault_random)() % inverse_probability != 0)
    return std::nullopt;
  ++injected_count;
  return (*fault_random)() % value_count;
}

int fail_with(int error) {
  errno = error;
  return -1;
}

/// Calls `transfer` with the number of bytes that it may move, unless the call fails instead.
template <std::invocable<std::size_t> IoResult>
ssize_t call_with_faults(int socket, std::size_t size, IoResult transfer) {
  constexpr std::array kErrors = {EINTR, EAGAIN, ENOBUFS};
  if (const auto selected = draw_fault(5, kErrors.size())) return fail_with(kErrors[*selected]);
  if (fault_kind == FaultInjector::Kind::kWithResets && draw_fault(300, 1)) {
    // This resets the connection, so that both ends get ECONNRESET from the kernel itself.
    const sockaddr unspecified_address{.sa_family = AF_UNSPEC};
    if (connect(socket, &unspecified_address, sizeof(unspecified_address)) != 0)
      return fail_with(errno);
  }
  // Every order of magnitude is as likely as any other.
  if (const auto bits = draw_fault(2, 18)) size = std::min(size, (std::size_t{1} << *bits) + *bits);
  return transfer(size);
}

int choose_accept_error() {
  constexpr std::array kErrors = {EINTR, EAGAIN, ECONNABORTED, EPROTO, EMFILE, ENOBUFS};
  if (const auto selected = draw_fault(3, kErrors.size())) return kErrors[*selected];
  const std::lock_guard guard(mutex);
  if (accepts_to_fail == 0) return 0;
  --accepts_to_fail;
  return accept_error;
}

}  // namespace

SyscallCounts get_syscall_counts() {
  const std::lock_guard guard(mutex);
  return calls;
}

bool can_count_allocations() { return EVCO_SANITIZED == 0; }

FaultInjector::FaultInjector(std::uint64_t seed, Kind kind) {
  const std::lock_guard guard(mutex);
  fault_random.emplace(seed);
  fault_kind = kind;
  injected_count = 0;
}

FaultInjector::~FaultInjector() {
  const std::lock_guard guard(mutex);
  fault_random.reset();
}

std::uint64_t FaultInjector::get_injected_count() const {
  const std::lock_guard guard(mutex);
  return injected_count;
}

void inject_accept_errors(int error, int count) {
  const std::lock_guard guard(mutex);
  accept_error = error;
  accepts_to_fail = count;
}

// NOLINTBEGIN(readability-identifier-naming): the linker's --wrap chooses these names.
extern "C" {

decltype(recv) __real_recv;
decltype(send) __real_send;
decltype(sendmsg) __real_sendmsg;
decltype(sendfile) __real_sendfile;
decltype(accept4) __real_accept4;
decltype(setsockopt) __real_setsockopt;
int __real_ioctl(int descriptor, unsigned long request, void* argument);

ssize_t __wrap_recv(int socket, void* buffer, std::size_t size, int flags) {
  count(&SyscallCounts::receives);
  return call_with_faults(socket, size, [&](std::size_t max_count) {
    return __real_recv(socket, buffer, max_count, flags);
  });
}

ssize_t __wrap_send(int socket, const void* bytes, std::size_t size, int flags) {
  count(&SyscallCounts::sends);
  return call_with_faults(socket, size, [&](std::size_t max_count) {
    return __real_send(socket, bytes, max_count, flags);
  });
}

ssize_t __wrap_sendmsg(int socket, const msghdr* message, int flags) {
  count(&SyscallCounts::sends);
  return call_with_faults(socket, SIZE_MAX, [&](std::size_t max_count) {
    std::vector<iovec> parts(message->msg_iov, message->msg_iov + message->msg_iovlen);
    for (iovec& part : parts) max_count -= part.iov_len = std::min(part.iov_len, max_count);
    msghdr shortened = *message;
    shortened.msg_iov = parts.data();
    return __real_sendmsg(socket, &shortened, flags);
  });
}

ssize_t __wrap_sendfile(int socket, int file, off_t* offset, std::size_t size) {
  count(&SyscallCounts::sends);
  return call_with_faults(socket, size, [&](std::size_t max_count) {
    return __real_sendfile(socket, file, offset, max_count);
  });
}

int __wrap_accept4(int socket, sockaddr* peer, socklen_t* size, int flags) {
  count(&SyscallCounts::accepts);
  const int error = choose_accept_error();
  return error != 0 ? fail_with(error) : __real_accept4(socket, peer, size, flags);
}

int __wrap_setsockopt(int socket, int level, int name, const void* value, socklen_t size) {
  count(&SyscallCounts::others);
  return __real_setsockopt(socket, level, name, value, size);
}

int __wrap_ioctl(int descriptor, unsigned long request, void* argument) {
  count(&SyscallCounts::others);
  return __real_ioctl(descriptor, request, argument);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace evco::test

// libev is a shared library, which --wrap does not reach. It finds these before the C library's.

using evco::test::SyscallCounts;

extern "C" int epoll_ctl(int poll, int operation, int descriptor, epoll_event* event) noexcept {
  evco::test::count(&SyscallCounts::others);
  return static_cast<int>(syscall(SYS_epoll_ctl, poll, operation, descriptor, event));
}

extern "C" int epoll_wait(int poll, epoll_event* events, int max_count, int timeout) {
  evco::test::count(&SyscallCounts::polls);
  return epoll_pwait(poll, events, max_count, timeout, nullptr);
}

extern "C" int timerfd_settime(int timer, int flags, const itimerspec* value,
                               itimerspec* old) noexcept {
  evco::test::count(&SyscallCounts::others);
  return static_cast<int>(syscall(SYS_timerfd_settime, timer, flags, value, old));
}

#if !EVCO_SANITIZED
// Not inlined, or GCC warns of `free` on memory from `new`.
[[gnu::noinline]] void* operator new(std::size_t size) {
  evco::test::count(&SyscallCounts::allocations);
  if (void* const block = std::malloc(std::max<std::size_t>(size, 1))) return block;
  throw std::bad_alloc();
}

[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t /*size*/) noexcept {
  std::free(block);
}
#endif
