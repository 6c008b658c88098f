#include <evco/net/socket/detail/placeholder.h>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <format>
#include <system_error>
#include <tuple>
#include <utility>

namespace evco::detail {
namespace {

struct alignas(8) SharedPlaceholder {
  int descriptor = -1;  // Open only if `reference_count` is positive.
  int reference_count = 0;
};

// Sequentially consistent, which orders each use of the descriptor between its open and its close.
constinit std::atomic<SharedPlaceholder> shared_placeholder{SharedPlaceholder()};

}  // namespace

void Placeholder::acquire(const Address& address) {
  Descriptor opened;
  SharedPlaceholder current = shared_placeholder.load();
  SharedPlaceholder desired;
  do {
    if (current.reference_count == 0 && !opened) {
      opened = Descriptor(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
      const std::error_code error(errno, std::system_category());
      if (!opened) throw std::system_error(error, std::format("bind to {}", address));
    }
    desired = {.descriptor = current.reference_count == 0 ? opened.get() : current.descriptor,
               .reference_count = current.reference_count + 1};
  } while (!shared_placeholder.compare_exchange_weak(current, desired));
  if (desired.reference_count == 1) std::ignore = opened.release();
  descriptor_ = desired.descriptor;
}

void Placeholder::release() noexcept {
  if (std::exchange(descriptor_, -1) < 0) return;
  SharedPlaceholder current = shared_placeholder.load();
  while (!shared_placeholder.compare_exchange_weak(
      current,
      {.descriptor = current.descriptor, .reference_count = current.reference_count - 1})) {
  }
  if (current.reference_count == 1) close(current.descriptor);
}

void Placeholder::replace(const Descriptor& socket) const noexcept {
  dup3(descriptor_, socket.get(), O_CLOEXEC);
}

}  // namespace evco::detail
