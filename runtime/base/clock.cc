#include <evco/runtime/base/clock.h>
#include <evco/runtime/base/detail/virtual_clock.h>

namespace evco {
namespace {

constinit thread_local const detail::VirtualClock* thread_virtual_clock = nullptr;

}  // namespace

void detail::set_thread_virtual_clock(const VirtualClock* clock) noexcept {
  thread_virtual_clock = clock;
}

// Never inlined: a coroutine could reuse the thread-local address after changing thread.
[[gnu::noinline]] Clock::time_point Clock::now() noexcept {
  if (thread_virtual_clock != nullptr) [[unlikely]]
    return thread_virtual_clock->load(std::memory_order_relaxed);
  return std::chrono::steady_clock::now();
}

}  // namespace evco
