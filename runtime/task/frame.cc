#include <evco/runtime/task/detail/frame.h>
#include <evco/runtime/waiter.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <utility>

namespace evco {
namespace {

/// Stack that nested destruction may use before it continues on a new segment.
constexpr std::uintptr_t kMaxDestructionStackBytes = 64 * 1024;
constexpr std::size_t kStackSegmentBytes = 8 * 1024 * 1024;
/// The part of a segment that is left to the users' destructors.
constexpr std::size_t kStackSegmentReserveBytes = 1024 * 1024;

constinit thread_local bool is_destroying_failed_frame = false;
/// The lowest stack address for a nested `destroy_frame`; 0 outside of one.
constinit thread_local std::uintptr_t destruction_stack_limit = 0;
/// The argument of the segment's entry function, which makecontext cannot pass.
constinit thread_local void* segment_frame_address = nullptr;

void destroy_on_new_segment(std::coroutine_handle<> coroutine) noexcept {
  void* const segment = mmap(nullptr, kStackSegmentBytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  // With no memory for a segment, the thread's own stack may still suffice.
  if (segment == MAP_FAILED) return coroutine.destroy();

  ucontext_t caller_context;
  ucontext_t segment_context;
  getcontext(&segment_context);
  segment_context.uc_stack = {.ss_sp = segment, .ss_flags = 0, .ss_size = kStackSegmentBytes};
  segment_context.uc_link = &caller_context;
  makecontext(
      &segment_context,
      [] { std::coroutine_handle<>::from_address(segment_frame_address).destroy(); }, 0);
  segment_frame_address = coroutine.address();
  const std::uintptr_t previous_limit =
      std::exchange(destruction_stack_limit,
                    reinterpret_cast<std::uintptr_t>(segment) + kStackSegmentReserveBytes);
  swapcontext(&caller_context, &segment_context);
  destruction_stack_limit = previous_limit;
  munmap(segment, kStackSegmentBytes);
}

}  // namespace

// Not inlined, as a coroutine would keep a thread-local address across a suspension.
[[gnu::noinline]] bool is_unwinding() noexcept {
  return is_destroying_failed_frame || std::uncaught_exceptions() > 0;
}

[[gnu::noinline]] void detail::destroy_frame(std::coroutine_handle<> coroutine) noexcept {
  const auto stack_address = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  if (destruction_stack_limit == 0) {
    destruction_stack_limit = stack_address - kMaxDestructionStackBytes;
    coroutine.destroy();
    destruction_stack_limit = 0;
  } else if (stack_address > destruction_stack_limit) {
    coroutine.destroy();
  } else {
    destroy_on_new_segment(coroutine);
  }
}

[[gnu::noinline]] void detail::destroy_failed_frame(std::coroutine_handle<> coroutine) noexcept {
  const bool previous = std::exchange(is_destroying_failed_frame, true);
  destroy_frame(coroutine);
  is_destroying_failed_frame = previous;
}

}  // namespace evco
